/* For a file that holds its tables in one form for every instruction set. */

/* An entry of a compact table, by permutes, which take up to MOST_PICKED entries at once, and may read that many past the end. */
PRIMITIVE v_real v_entry(const real *table, int count, v_int index) {
    const int size = count <= v_lanes ? v_lanes : count <= 2 * v_lanes ? 2 * v_lanes : MOST_PICKED;
    const int others = (count - 1) / size;
    v_real found = v_pick(table, size, index);
    EACH(k, others) {
        const int start = (k + 1) * size;
        found = v_select(v_int_less(index, v_int_splat(start)), found, v_pick(table + start, size, index));
    }
    return found;
}

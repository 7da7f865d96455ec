"""All that a proof trusts. It imports nothing else of qnetc but `errors`."""

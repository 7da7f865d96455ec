"""The methods that `auto` chooses among. Each turns a target into candidate networks."""

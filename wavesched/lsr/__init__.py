"""Loop strength reduction as data: formulae, their cost, and the orders that compare costs."""

"""One module a tab. Each class lays its tab out when it is made, and holds its handlers."""

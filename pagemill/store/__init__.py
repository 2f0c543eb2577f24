"""Files, footers, the plan, generations, SQL and export."""

"""What is asked of a model, and how its reply is judged."""

"""Learning a site's rules from the model's answers, serving pages with them, and auditing them."""

TEMPLATE_PREFIX = "template:"  # of the `model` of a row that one served

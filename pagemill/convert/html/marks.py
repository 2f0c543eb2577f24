"""Private marks, which stand in a block's text until it ends. The parser never yields NUL or a surrogate."""

BREAK = "\0"
# Between two elements that touch, where style sheets usually make a gap. It is ASCII so that most blocks stay ASCII,
# which is quicker; a page's own U+0001 would be dropped anyway.
SEAM = "\x01"

LINK = "\ud801"
TARGET = "\ud802"
SOURCE = "\ud803"
END = "\ud804"

# Each of these opens a run that is set apart from the digits beside it, and SHUT ends the run.
RAISED = "\ud805"
LOWERED = "\ud806"
NOTE = "\ud807"  # raised, and known to be no cents
CENTS = "\ud808"  # named so, or a part of what is named a price
SMALL = "\ud809"
APART = "\ud80a"  # an element of its own, whose looks we cannot know
SEPARATE = "\ud80b"  # the same, but known to be a number of its own
SHUT = "\ud80c"

STAR = "\ud80d"  # of emphasis, which a page's own star, as in 30*20*15, must not be taken for

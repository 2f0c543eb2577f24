"""What templates might save, told from the addresses of a sample and with no request."""

from collections import Counter

from pagemill.capacity.sample import draw
from pagemill.project.model import Project
from pagemill.templates.audits import usual_requests
from pagemill.templates.layouts import NO_ADDRESS, site_of

_SAMPLE = 300


def savings_in_words(project: Project, name: str) -> str:
    sample = draw(project, name, _SAMPLE)
    scale, sites = sample.total / max(sample.drawn, 1), Counter(site_of(row.url) for row in sample.captures)
    # A site that was drawn once may have no other page.
    asked = sum(scale if count == 1 else usual_requests(count * scale) for count in sites.values())
    if_so = "each site has one layout" + " and pages with no address are one site" * (NO_ADDRESS in sites)
    return (
        f"With templates the model might be asked about as few as {asked:,.0f} of {len(sample.captures) * scale:,.0f} "
        f"pages, if {if_so}, and every field stands in the page."
    )

"""The records that every fresh store starts with: a year of an invented company's expenses."""

from typing import NamedTuple


class Record(NamedTuple):
    id: str
    title: str
    owner: str
    amount_cents: int
    tags: tuple[str, ...]


RECORDS = (
    Record("rec-001", "Train tickets to the Lyon site visit", "sales", 18640, ("travel", "q1", "borealis")),
    Record("rec-002", "Laptop for a new engineer", "platform", 189900, ("hardware", "q1", "atlas")),
    Record("rec-003", "Annual vector editor licence", "design", 54000, ("software", "q1", "borealis")),
    Record("rec-004", "Customer workshop lunch", "sales", 31275, ("catering", "q1", "atlas")),
    Record("rec-005", "Incident response course", "platform", 95000, ("training", "q1", "borealis")),
    Record("rec-006", "Trademark filing fee", "finance", 35000, ("legal", "q1", "atlas")),
    Record("rec-007", "Flights to the Oslo user meetup", "research", 64210, ("travel", "q1", "borealis")),
    Record("rec-008", "Managed database, January to March", "platform", 412560, ("hosting", "q1", "atlas")),
    Record("rec-009", "Helpdesk seats renewal", "support", 228000, ("software", "q1", "borealis")),
    Record("rec-010", "Job board listing", "research", 29900, ("recruiting", "q1", "atlas")),
    Record("rec-011", "Standing desk", "design", 61950, ("furniture", "q1", "borealis")),
    Record("rec-012", "Newsletter sponsorship", "sales", 120000, ("advertising", "q1", "atlas")),
    Record("rec-013", "Two calibrated monitors", "design", 143800, ("hardware", "q2", "borealis")),
    Record("rec-014", "Hotel for the partner summit", "sales", 47730, ("travel", "q2", "atlas")),
    Record("rec-015", "Contract review", "finance", 168000, ("legal", "q2", "borealis")),
    Record("rec-016", "Object storage overage", "research", 73415, ("hosting", "q2", "atlas")),
    Record("rec-017", "Usability study refreshments", "design", 8620, ("catering", "q2", "borealis")),
    Record("rec-018", "De-escalation workshop", "support", 72000, ("training", "q2", "atlas")),
    Record("rec-019", "Courier for signed accounts", "finance", 4385, ("shipping", "q2", "borealis")),
    Record("rec-020", "Statistics journal access", "research", 39600, ("subscriptions", "q2", "atlas")),
    Record("rec-021", "Cyber liability premium", "finance", 310000, ("insurance", "q2", "borealis")),
    Record("rec-022", "Booth at the spring trade fair", "sales", 450000, ("events", "q2", "atlas")),
    Record("rec-023", "Phone queue minutes", "support", 26845, ("telecom", "q2", "borealis")),
    Record("rec-024", "Container registry plan", "platform", 34800, ("subscriptions", "q2", "atlas")),
    Record("rec-025", "Spare rack switch", "platform", 87420, ("hardware", "q3", "borealis")),
    Record("rec-026", "Prototyping tool seats", "design", 86400, ("software", "q3", "atlas")),
    Record("rec-027", "Content delivery traffic", "platform", 156230, ("hosting", "q3", "borealis")),
    Record("rec-028", "Quarter close dinner", "finance", 22480, ("catering", "q3", "atlas")),
    Record("rec-029", "Agency fee for a team lead", "support", 640000, ("recruiting", "q3", "borealis")),
    Record("rec-030", "Meeting room chairs", "finance", 109600, ("furniture", "q3", "atlas")),
    Record("rec-031", "Podcast spot", "sales", 85000, ("advertising", "q3", "borealis")),
    Record("rec-032", "Sensor samples by air freight", "research", 19270, ("shipping", "q3", "atlas")),
    Record("rec-033", "Poster session registration", "research", 56000, ("events", "q3", "borealis")),
    Record("rec-034", "Accessibility certification", "design", 48500, ("training", "q3", "atlas")),
    Record("rec-035", "Headsets for the night shift", "support", 35880, ("peripherals", "q3", "borealis")),
    Record("rec-036", "Roaming bundle", "sales", 11940, ("telecom", "q3", "atlas")),
    Record("rec-037", "Log search licence", "platform", 264000, ("software", "q4", "borealis")),
    Record("rec-038", "Preview environments", "design", 28790, ("hosting", "q4", "atlas")),
    Record("rec-039", "Replacement units to customers", "support", 41365, ("shipping", "q4", "borealis")),
    Record("rec-040", "Equipment cover", "research", 52300, ("insurance", "q4", "atlas")),
    Record("rec-041", "Payroll tax seminar", "finance", 38000, ("events", "q4", "borealis")),
    Record("rec-042", "Stock photo plan", "design", 23880, ("subscriptions", "q4", "atlas")),
    Record("rec-043", "Background checks", "support", 14700, ("recruiting", "q4", "borealis")),
    Record("rec-044", "Label printer", "support", 17999, ("peripherals", "q4", "atlas")),
    Record("rec-045", "Patent search", "research", 225000, ("legal", "q4", "borealis")),
    Record("rec-046", "On-call pager numbers", "platform", 9600, ("telecom", "q4", "atlas")),
    Record("rec-047", "Year-end retargeting campaign", "sales", 198450, ("advertising", "q4", "borealis")),
    Record("rec-048", "Fireproof filing cabinet", "finance", 74900, ("furniture", "q4", "atlas")),
)

"""What headings suggest. Each pattern but `ID` is for the whole of a `bare` heading."""

import re
from collections.abc import Sequence

_NUMBERED = r"(no\.?|nr\.?|num|number|#)"
SUFFIX = rf"s?( ?(id|name|code|ref|index|{_NUMBERED}))?"
# Tickets and fares go by these names too, so the values must agree that they are no goods.
_GROUPS = "account|agent|household|member|person|student|subject"
_PEOPLE = f"{_GROUPS}|bidder|buyer|client|customer|participant|respondent|user"

# These name the rows wherever their column stands: id, user_id, userId, pandas' index...
ID = re.compile(
    rf"(?i:(.*[ _.-]|{_PEOPLE}|u|uu)?id([ _]{_NUMBERED})?|name|buyer|unnamed: \d+|)|.*[a-z]I[dD]"
)
# ...and these do so over the first column, or over text.
NAMES = (
    rf"({_PEOPLE}) ?({_NUMBERED}|name)?|(first|last|full) ?name|type|index|row|order|timestamp"
    rf"|(.+ |order)?{_NUMBERED}"
)
GROUP = f"{_GROUPS}|type|row"
BUYER = rf"(.* )?({_PEOPLE}|voter|rater|judge|reviewer|agency|who){SUFFIX}|name|uid"
GOOD = rf"(.* )?(good|item|product){SUFFIX}"
VALUE = r"(.* )?(value|valuation|utility|rating|score|bid|stars|points|preference|wtp)s?"
MONEY = r"(.* )?budgets?( (in )?([a-z]{3}|[$€£¥]))?|income|money|endowment|wealth|weight"
TOTAL = r"(grand |sub ?|row )?totals?|sum"
STOCK = (
    "((total|max|maximum|initial|available) )?(capacity|capacities|supply|supplies|stocks?"
    "|inventory|inventories|seats|available|availability|limits?|rhs|right.hand.side|on.hand)"
)
COSTS = (
    r"((unit|coupon|total|max|maximum) )?(budget|cost|price|face value)s?( per .*| (in )?.{1,4})?"
)
WEIGHTS = {"counts": "counts?", "probabilities": "probability|probabilities|probs?"}
# Over large numbers, these mean dates.
DATE = r"(.* )?(date|day|time|time ?stamp|datetime|when|arrived)|date .+|.+ed (at|on)"
# These describe a row and are no amounts...
RECORD = (
    r"(.* )?(time ?stamp|datetime|year|zip|(zip|post|postal) ?code|latitude|longitude|gender|sex)"
    rf"|.+ date|.+ed at|e?mail|{TOTAL}"
)
# ...and these may be resources, but are no goods.
TRAIT = (
    r"(.* )?(age|education|size|duration|time|progress|status|finished|rated)"
    r"|(n|number of) .+|week|month|day"
)


def is_division(header: Sequence[str]) -> bool:
    """Tell whether these are the columns of `Division.to_frame`."""
    names = [name.rstrip("_") for name in header]  # a good with such a name adds an underscore
    return names[-3:] == ["budget", "spent", "utility"]


def bare(name: str) -> str:
    """Return a label as lower-case words without its unit: `maxBid (€):` is `max bid`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=\w)[_-](?=\w)", " ", name)
    return re.sub(r"(?<=.)[(\[].*[)\]]$", "", spaced.casefold().rstrip(": ")).rstrip()

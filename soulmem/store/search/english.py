"""The English words and phrases that queries are read with. Other languages do without them."""

import re

# "May" and "will" are not here, as they are also a month and names.
STOP_WORDS = """
a about above after again against all also am an and any anything are aren't as at be because been
before being below between both but by can can't could couldn't did didn't do does doesn't doing
don't down during each ever few for from further had hadn't has hasn't have haven't having he her
here hers herself him himself his how i if in into is isn't it its itself just many me might
more most much must my myself no nor not of off on once only or other our ours ourselves out over
own same shall she should so some something such than that the their theirs them themselves then
there these they this those through to too under until up us very was wasn't we were weren't what
when where whether which while who whom whose why with won't would wouldn't you your yours
yourself yourselves
"""

# Forms of one word that a stemmer does not bring together.
IRREGULAR_FORMS = """
become became, begin began begun, bite bitten, blow blew blown, break broke broken, bring brought,
build built, buy bought, catch caught, child children kid, choose chose chosen, come came,
deal dealt, die died dying death, dig dug, draw drew drawn, dream dreamt, drink drank drunk,
drive drove driven, eat ate eaten, fall fell fallen, feed fed, feel felt, fight fought, find found,
fly flew flown flies, foot feet, forget forgot forgotten, forgive forgave forgiven,
freeze froze frozen, get got gotten, give gave given, go went gone goes, grow grew grown, hang hung,
hear heard, hide hid hidden, hold held, keep kept, knife knives, know knew known, lead led,
learn learnt, leave left, lend lent, lose lost loss, make made, man men, mean meant, meet met,
mouse mice, pay paid, person people, ride rode ridden, ring rang, run ran, see saw seen,
seek sought, sell sold, send sent, shake shook, shoot shot, show shown, sing sang sung, sit sat,
sleep slept, speak spoke spoken, spend spent, stand stood, steal stole stolen, stick stuck,
swim swam swum, take took taken, teach taught, tear tore torn, think thought, throw threw thrown,
tooth teeth, understand understood, wake woke woken, wear wore worn, wife wives, win won,
woman women, write wrote written, mother mom mum, father dad, grandmother grandma,
grandfather grandpa, favorite favourite fave fav, color colour, photo photograph picture pic
"""

MONTHS = "january february march april may june july august september october november december"

WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
NUMBERS = "one two three four five six seven eight nine ten eleven twelve"

# Words that refer to the conversation itself, and so say little about what to find in it.
TALK_WORDS = """
say said tell told talk mention discuss remember remind recall conversation chat ask happen
recap summarize summarise
"""

# The patterns below are matched against a query's words, in lower case and joined by spaces.
ABOUT_THE_USER = re.compile(r"\b(?:i|me|my|mine|myself)\b")
ABOUT_THE_SOUL = re.compile(
    r"\b(?:(?:did|didn't|have|had) you(?! (?:know|hear|remember|forg[eo]t|get|got|see|any))|"
    r"you(?:'ve| have| had| once)? (?:\w{3,}ed|said|told|gave|wrote|made|sent|taught)|"
    r"you were \w+ing|"
    r"your (?:\w+ )?(?:advice|answer|explanation|idea|recommendation|suggestion|tip)s?)\b"
)
ABOUT_THE_PAST = re.compile(
    r"\b(?:did|was|were|had|said|told|talked|mentioned|discussed|asked|happened|remember|recall|"
    r"spoke|chatted|wrote|recap|summari[sz]e|remind me (?:what|of)|"
    r"(?:our|\w+day's) (?:chat|conversation|discussion|talk))\b"
)
ABOUT_WHAT_CHANGED = re.compile(
    r"\b(?:used? to|before|previous|previously|former|formerly|earlier|originally|old|past|ever)\b"
)

import pytest

from soulmem.steps.tokens import length_limit, tokens_in

# Sentences, each with the number of tokens that SmolLM3's tokenizer makes of it.
COUNTED = [
    ("Tomorrow we are going to the market with my grandmother.", 11),
    ("Demain, nous allons au marché avec ma grand-mère.", 14),
    ("Завтра мы с бабушкой пойдём на рынок за яблоками.", 19),
    ("Αύριο θα πάμε στην αγορά με τη γιαγιά μου.", 17),
    ("غدا سنذهب إلى السوق مع جدتي لشراء التفاح.", 17),
    ("מחר נלך לשוק עם סבתא שלי לקנות תפוחים.", 39),
    ("कल हम दादी के साथ सेब खरीदने बाज़ार जाएँगे।", 25),
    ("நாளை நாங்கள் பாட்டியுடன் சந்தைக்குச் செல்வோம்.", 65),
    ("พรุ่งนี้เราจะไปตลาดกับคุณยายเพื่อซื้อผลไม้", 21),
    ("ხვალ ბებიასთან ერთად ბაზარში წავალთ.", 67),
    ("明天我们和奶奶一起去市场买苹果。", 12),
    ("明日は祖母と一緒に市場へりんごを買いに行きます。", 20),
    ("내일 할머니와 함께 사과를 사러 시장에 갑니다.", 16),
    ("🍎🧺👵🥲", 12),
]


@pytest.mark.parametrize(("text", "tokens"), COUNTED)
def test_the_estimate_is_near_a_real_tokenizer_in_every_script(text, tokens):
    assert 0.75 <= tokens_in(text) / tokens <= 1.4


@pytest.mark.parametrize("text", [text for text, _ in COUNTED])
def test_text_of_the_length_asked_for_fits_without_wasting_the_room(text):
    count, unit = length_limit(300, f"user: {text}").split()
    endless = f"{text} " * 300
    written = (
        endless[: int(count)] if unit == "characters" else " ".join(endless.split()[: int(count)])
    )
    assert 100 <= tokens_in(written) <= 300

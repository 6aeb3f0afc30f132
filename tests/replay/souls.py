"""Helpers for the tests of replays."""


async def talk(ada, store, *messages, **options):
    async with ada.open("sam", store=store, **options) as soul:
        for message in messages:
            await soul.send(message)
            await soul.idle()


async def shout(memory, turn):
    await turn.say(text := turn.perception.text.upper())
    return memory.with_monologue(text)

"""`InstructorModel`: any provider or mode of instructor's."""

from soulmem.core.model import Model, Reply, Request


class InstructorModel(Model):
    def __init__(self, provider_or_client: object) -> None:
        self._source = provider_or_client

    async def complete(self, request: Request) -> Reply:
        raise NotImplementedError

"""The base of every result."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """Base of results. Unknown fields are ignored, so that other programs may add their own."""

    model_config = ConfigDict(defer_build=True)

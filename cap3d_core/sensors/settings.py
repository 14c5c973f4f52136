"""Which topics and frames to use. Whatever is left empty is discovered."""

from pydantic import BaseModel, ConfigDict, Field


class SensorSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    clouds: tuple[str, ...] = Field(
        default=(), description="Point cloud topics; the first leads. Default: all that are found."
    )
    cameras: tuple[str, ...] = Field(default=(), description="Image topics. Default: all that have a calibration.")
    base_frame: str = Field(
        default="", description="Frame of the results. Default: base_link where the transforms have it."
    )
    odom_frame: str = Field(
        default="", description="Frame fixed to the ground. Default: odom where the transforms have it."
    )

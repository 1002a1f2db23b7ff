"""The recipe's `image` and `camera`."""

from typing import Annotated, Literal

from pydantic import Field, field_validator, model_validator

from .fields import AnyCase, Model, one_or_list

_BYTES_PER_PIXEL = {"rgb": 3, "bgr": 3, "rgba": 4, "bgra": 4, "nv12": 1, "yuyv": 2}


class Image(Model):
    """How a picture becomes the network's input."""

    resize: Annotated[Literal["stretch", "letterbox", "crop"], AnyCase] = "stretch"
    fill: float = Field(127.5, ge=0, le=255, description="The grey of a letterbox's bars.")
    channels: Annotated[Literal["rgb", "bgr"], AnyCase] = Field("rgb", description="The order the network expects.")
    scale: float = Field(1 / 255, gt=0, description="The input is (pixel * scale - mean) / std.")
    mean: Annotated[list[float], one_or_list(float)] = Field([0.0])
    std: Annotated[list[Annotated[float, Field(gt=0)]], one_or_list(float)] = Field([1.0])

    @field_validator("mean", "std")
    @classmethod
    def _is_per_channel(cls, values: list[float]) -> list[float]:
        if len(values) not in (1, 3):
            raise ValueError("must be one number, or three for the three channels")
        return values


class Camera(Image):
    """Puts colour conversion, resizing and normalisation in the engine. Its input is then `frame`, uint8."""

    format: Annotated[Literal["rgb", "bgr", "rgba", "bgra", "nv12", "yuyv"], AnyCase]
    width: int = Field(ge=2, le=16384)
    height: int = Field(ge=2, le=16384)
    pitch: int | None = Field(None, le=1 << 17, description="Bytes from one row to the next, if rows are padded.")
    standard: Annotated[Literal["bt601", "bt709"], AnyCase] = Field("bt601", description="For nv12 and yuyv.")
    range: Annotated[Literal["limited", "full"], AnyCase] = Field("limited", description="For nv12 and yuyv.")
    plugin: bool = Field(False, description="Use our library's plugin, for a TensorRT before 8.5, which has no uint8.")

    @model_validator(mode="after")
    def _is_a_frame(self) -> "Camera":
        row = self.width * _BYTES_PER_PIXEL[self.format]
        if self.pitch is not None and self.pitch < row:
            raise ValueError(f"pitch counts bytes, and must be at least {row} for {self.width} {self.format} pixels")
        if self.plugin and (self.pitch or row) % 4:
            raise ValueError(f"the plugin needs rows of a multiple of 4 bytes, and they have {self.pitch or row}")
        is_yuv = self.format in ("nv12", "yuyv")
        if (is_yuv and self.width % 2) or (self.format == "nv12" and self.height % 2):
            raise ValueError(f"{self.format} needs an even width{' and height' * (self.format == 'nv12')}")
        return self

    @property
    def frame_shape(self) -> list[int]:
        """Of one frame. Rows of bytes where they are padded or planar; else rows of pixels, as OpenCV has them."""
        if self.format == "nv12":
            return [self.height * 3 // 2, self.pitch or self.width]
        return [self.height, self.pitch] if self.pitch else [self.height, self.width, _BYTES_PER_PIXEL[self.format]]

"""A faster attention for short sequences on a CPU."""

from collections.abc import Iterator
from contextlib import contextmanager

from torch.backends import cuda as switches  # They hold for every device.
from torch.nn.attention import SDPBackend, sdpa_kernel


@contextmanager
def plain_attention() -> Iterator[None]:
    """Two matrix products and a softmax. In bfloat16, torch's fused CPU kernel takes several times as long."""
    before = switches.fp16_bf16_reduction_math_sdp_allowed()
    switches.allow_fp16_bf16_reduction_math_sdp(True)
    try:
        with sdpa_kernel(SDPBackend.MATH):
            yield
    finally:
        switches.allow_fp16_bf16_reduction_math_sdp(before)

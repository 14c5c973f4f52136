import numpy as np
import pytest

from cap3d_core.errors import InputError
from cap3d_core.sensors.frame import Frame, View


@pytest.mark.parametrize("matrix", [np.eye(3), np.zeros(7), np.full((4, 4), np.nan)])
def test_what_is_no_transform_is_named(matrix):
    with pytest.raises(InputError, match="camera_T_base"):
        View.from_arrays("front", np.zeros((4, 6, 3), np.uint8), np.eye(3), matrix)
    with pytest.raises(InputError, match="odom_T_base"):
        Frame.from_arrays(np.ones((5, 3)), odom_T_base=matrix)


def test_an_origin_needs_three_numbers():
    with pytest.raises(InputError, match="origin"):
        Frame.from_arrays(np.ones((5, 3)), origin=np.eye(4))

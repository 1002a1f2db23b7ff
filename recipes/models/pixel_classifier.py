"""Labels each pixel with the nearest of four colours, which takes one matrix product."""

import keras
import numpy as np

# sky, vegetation, road and lane marking, as RGB from 0 to 1
COLOURS = np.array([[0.53, 0.75, 0.92], [0.22, 0.45, 0.16], [0.33, 0.33, 0.35], [0.95, 0.95, 0.9]], np.float32)
HEIGHT, WIDTH = 96, 128


def build():
    image = keras.Input((HEIGHT, WIDTH, 3), name="image")
    pixels = keras.ops.reshape(image, (-1, 3))
    linear = keras.layers.Dense(len(COLOURS))
    scores = keras.ops.reshape(linear(pixels), (-1, HEIGHT, WIDTH, len(COLOURS)))
    # The colour c that is nearest to x is the one with the largest 2 c.x - c.c
    linear.set_weights([2 * COLOURS.T, -(COLOURS**2).sum(axis=1)])
    return keras.Model(image, {"scores": scores})

"""When a call that met an error is worth making again."""

import random

from fairtrial.model.calls import Reply


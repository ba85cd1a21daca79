/* Tells a new shot from fast motion, and from a change of light. Any thread. */
#pragma once

#include "base/field.h"

/* Whether the field's two frames show different scenes. Equal clocks say that they are close in time. */
bool cut_lies_between(const struct field *field);

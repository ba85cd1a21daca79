#include "motion/primitives_scalar.h"

#define PRIMITIVES_TABLE scalar_primitives
#include "checkasm/primitives_table.h"

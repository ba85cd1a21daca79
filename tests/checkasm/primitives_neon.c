#include "motion/arm/primitives_neon.h"

#define PRIMITIVES_TABLE NEON_NAME(neon_primitives)
#include "checkasm/primitives_table.h"

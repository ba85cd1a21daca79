#include "motion/x86/primitives_avx2.h"

#define PRIMITIVES_TABLE avx2_primitives
#include "checkasm/primitives_table.h"

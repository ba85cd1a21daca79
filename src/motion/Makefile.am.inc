libcore_la_SOURCES += \
	%D%/backend.c %D%/backend.h \
	%D%/backend_ops.h \
	%D%/cuda/batch.c %D%/cuda/batch.h \
	%D%/cuda/cuda_backend.c \
	%D%/cuda/filter.c %D%/cuda/filter.h \
	%D%/cuda/graph_cache.c %D%/cuda/graph_cache.h \
	%D%/cuda/kernels.c %D%/cuda/kernels.h \
	%D%/cuda/launch.h \
	%D%/cuda/launch_full.c \
	%D%/cuda/launch_pyramid.c \
	%D%/field_planes.c %D%/field_planes.h \
	%D%/filter_loops.h \
	%D%/filter_plan.c %D%/filter_plan.h \
	%D%/filter_scalar.c \
	%D%/full.c %D%/full.h \
	%D%/host.c \
	%D%/host_loops.h \
	%D%/plan.c %D%/plan.h \
	%D%/primitives_scalar.h \
	%D%/routines.c %D%/routines.h \
	%D%/rules/appearance.h \
	%D%/rules/block_sad.h \
	%D%/rules/cell.h \
	%D%/rules/cleaning.h \
	%D%/rules/features.h \
	%D%/rules/filter.h \
	%D%/rules/filter_plan.h \
	%D%/rules/finish.h \
	%D%/rules/guided.h \
	%D%/rules/matching.h \
	%D%/rules/neighbours.h \
	%D%/rules/noise.h \
	%D%/rules/plan.h \
	%D%/rules/portable.h \
	%D%/rules/relaxation.h \
	%D%/rules/resampling.h \
	%D%/rules/single_reals.h \
	%D%/rules/stillness.h \
	%D%/scalar.c \
	%D%/simd_loops.h \
	%D%/simd_partitions.h

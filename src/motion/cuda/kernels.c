#include "motion/cuda/kernels.h"

#include "base/embed.h"
#include "base/integer.h"
#include "config.h"

#ifdef CUDA_TOOLKIT_MAJOR

EMBED_FILE(full_search_image, "kernels/full_search.fatbin");
EMBED_FILE(guided_search_image, "kernels/guided_search.fatbin");
EMBED_FILE(filter_image, "kernels/filter.fatbin");
EMBED_FILE(pyramid_image, "kernels/pyramid.fatbin");
EMBED_FILE(finish_image, "kernels/finish.fatbin");
EMBED_FILE(copy_luma_image, "kernels/copy_luma.fatbin");

int kernels_load(struct kernels *kernels, struct gpu_device *device, int ordinal, struct error *error) {
    static const char *const images[KERNEL_FILES] = {full_search_image, pyramid_image,       finish_image,
                                                     copy_luma_image,   guided_search_image, filter_image};
    const struct {
        cuda_function *function;
        enum kernel_file file;
        const char *name;
    } functions[] = {
        {&kernels->full_search[0], KERNELS_FULL_SEARCH, "full_search_4"},
        {&kernels->full_search[1], KERNELS_FULL_SEARCH, "full_search_8"},
        {&kernels->full_search[2], KERNELS_FULL_SEARCH, "full_search_16"},
        {&kernels->full_search[3], KERNELS_FULL_SEARCH, "full_search_32"},
        {&kernels->guided_blocks, KERNELS_GUIDED, "guided_blocks"},
        {&kernels->guided_trees, KERNELS_GUIDED, "guided_trees"},
        {&kernels->halve, KERNELS_PYRAMID, "pyramid_halve"},
        {&kernels->features, KERNELS_PYRAMID, "pyramid_features"},
        {&kernels->steps[STEP_INHERIT], KERNELS_PYRAMID, "pyramid_inherit"},
        {&kernels->steps[STEP_SCAN], KERNELS_PYRAMID, "pyramid_scan"},
        {&kernels->steps[STEP_IMPROVE], KERNELS_PYRAMID, "pyramid_improve"},
        {&kernels->steps[STEP_SETTLE], KERNELS_PYRAMID, "pyramid_settle"},
        {&kernels->steps[STEP_CHECK], KERNELS_PYRAMID, "pyramid_check"},
        {&kernels->steps[STEP_FILL], KERNELS_PYRAMID, "pyramid_fill"},
        {&kernels->steps[STEP_MEDIAN], KERNELS_PYRAMID, "pyramid_median"},
        {&kernels->steps[STEP_LINEARISE], KERNELS_PYRAMID, "pyramid_linearise"},
        {&kernels->steps[STEP_RELAX], KERNELS_PYRAMID, "pyramid_relax"},
        {&kernels->relax_stage, KERNELS_PYRAMID, "pyramid_relax_stage"},
        {&kernels->survey, KERNELS_PYRAMID, "pyramid_survey"},
        {&kernels->finish, KERNELS_FINISH, "finish_blocks"},
        {&kernels->rate, KERNELS_FINISH, "rate_blocks"},
        {&kernels->unpack, KERNELS_FILTER, "filter_unpack"},
        {&kernels->predict, KERNELS_FILTER, "filter_predict"},
        {&kernels->measure, KERNELS_FILTER, "filter_measure"},
        {&kernels->expose, KERNELS_FILTER, "filter_expose"},
        {&kernels->blend, KERNELS_FILTER, "filter_blend"},
        {&kernels->shrink, KERNELS_FILTER, "filter_shrink"},
        {&kernels->pack, KERNELS_FILTER, "filter_pack"},
        {&kernels->copy_luma, KERNELS_COPY_LUMA, "copy_luma"},
    };
    int status = gpu_device_open(device, ordinal, CUDA_TOOLKIT_MAJOR, error);
    if (status < 0)
        return status;
    int result = 0;
    for (int i = 0; !result && i < KERNEL_FILES; i++)
        result = cuda.module_load(&kernels->modules[i], images[i]);
    for (size_t i = 0; !result && i < COUNT_OF(functions); i++)
        result = cuda.module_function(functions[i].function, kernels->modules[functions[i].file],
                                      functions[i].name);
    return cuda_check(result, "cannot load the kernels, which need compute capability 7.5 or later", error);
}

#else

int kernels_load(struct kernels *kernels, struct gpu_device *device, int ordinal, struct error *error) {
    (void)kernels;
    (void)device;
    (void)ordinal;
    return FAIL(error, ENOTSUP, "this program was built without CUDA");
}

#endif

void kernels_unload(struct kernels *kernels, struct gpu_device *device) {
    for (int i = 0; i < KERNEL_FILES; i++)
        if (kernels->modules[i])
            cuda.module_unload(kernels->modules[i]);
    gpu_device_close(device);
}

// The memory study: one search, 720p with 16x16 blocks at a range of 16, written five ways. docs/kernels.md
// has the results. Prints a line of JSON for each way, and fails unless all give the same fields.
//
// Usage: study [once]    with `once`, each kernel is launched once, for a profiler
#include "kernels/full_search.cuh"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <random>
#include <vector>

namespace {

constexpr int WIDTH = 1280, HEIGHT = 720, SIDE = 16, RANGE = 16, FRAMES = 64, SAMPLES = 5;
constexpr int COLS = WIDTH / SIDE, ROWS = HEIGHT / SIDE, BLOCKS = COLS * ROWS, STEPS = 2 * RANGE + 1;
// The frames lie one below another, with their edges repeated around them, so the simple ways need no guards.
constexpr int PITCH = 1536, PADDED_HEIGHT = HEIGHT + 2 * RANGE;
constexpr int WINDOW_ROWS = SIDE + 2 * RANGE, WINDOW_WORDS = WINDOW_ROWS / 4;
static_assert(STEPS == 32 + 1);
// Five turns of these cover the candidates with 3% to spare.
constexpr int CANDIDATE_THREADS = 224;

struct Frames {
    const uint8_t *pixels;
    cudaTextureObject_t words;
    short2 *vectors;
    uint32_t *sad;
};

enum class Memory { GLOBAL, TEXTURE, SHARED };
// Which way a warp's lanes run through the candidates.
enum class Lanes { ACROSS, DOWN };

// A thread block owns a block, which each thread keeps in registers, and a thread owns a candidate at a time.
// The ways differ only in where the reference is read. STRIDE is the words in a row of the shared window.
template <Memory MEMORY, Lanes LANES, int STRIDE = WINDOW_WORDS>
__global__ void __launch_bounds__(CANDIDATE_THREADS) by_candidate(const Frames frames) {
    __shared__ uint32_t window[MEMORY == Memory::SHARED ? WINDOW_ROWS * STRIDE + 1 : 1];
    __shared__ uint32_t best;
    const int left = blockIdx.x * SIDE / 4, top = blockIdx.z * PADDED_HEIGHT + blockIdx.y * SIDE;
    const uint32_t *reference = reinterpret_cast<const uint32_t *>(frames.pixels) + top * (PITCH / 4) + left;
    if constexpr (MEMORY == Memory::SHARED)
        for (int i = threadIdx.x; i < WINDOW_ROWS * WINDOW_WORDS; i += CANDIDATE_THREADS)
            window[i / WINDOW_WORDS * STRIDE + i % WINDOW_WORDS] =
                reference[i / WINDOW_WORDS * (PITCH / 4) + i % WINDOW_WORDS];
    uint4 block[SIDE];
#pragma unroll
    for (int y = 0; y < SIDE; y++)
        block[y] = *reinterpret_cast<const uint4 *>(reference + (PADDED_HEIGHT + RANGE + y) * (PITCH / 4) +
                                                    RANGE / 4);
    if (threadIdx.x == 0)
        best = ~0u;
    __syncthreads();

    uint32_t least = ~0u;
#pragma unroll 1
    for (int i = threadIdx.x; i < STEPS * STEPS; i += CANDIDATE_THREADS) {
        // A warp takes 32 candidates in a line, and the last of each line is left to the end.
        const int line = i < 32 * STEPS ? i / 32 : i - 32 * STEPS, place = i < 32 * STEPS ? i % 32 : 32;
        const int x = LANES == Lanes::ACROSS ? place : line, y = LANES == Lanes::ACROSS ? line : place;
        const uint32_t *corner = reference + y * (PITCH / 4) + x / 4;
        // Or the compiler takes all 80 offsets out of the loop, as addresses that it has no room for.
        asm("" : "+l"(corner));
        auto fetch = [&](int word, int row) {
            if constexpr (MEMORY == Memory::GLOBAL)
                return __ldg(corner + (row * (PITCH / 4) + word));
            else if constexpr (MEMORY == Memory::TEXTURE)
                return tex2D<uint32_t>(frames.words, float(left + x / 4) + word, float(top + y) + row);
            else
                return window[(y + row) * STRIDE + x / 4 + word];
        };
        uint32_t sad = 0;
#pragma unroll
        for (int row = 0; row < SIDE; row++) {
            const uint32_t pixels[] = {block[row].x, block[row].y, block[row].z, block[row].w};
            uint32_t low = fetch(0, row);
#pragma unroll
            for (int word = 0; word < SIDE / 4; word++) {
                uint32_t high = fetch(word + 1, row);
                sad = sad4(pixels[word], __funnelshift_r(low, high, 8 * x), sad);
                low = high;
            }
        }
        least = min(least, make_key<uint32_t>(sad, x - RANGE, y - RANGE));
    }
    atomicMin(&best, least);
    __syncthreads();
    if (threadIdx.x == 0) {
        const int index = (blockIdx.z * ROWS + blockIdx.y) * COLS + blockIdx.x;
        frames.vectors[index] = key_vector(best);
        frames.sad[index] = best >> 16;
    }
}

} // namespace

FULL_SEARCH_KERNEL(16)

namespace {

void check(cudaError_t result) {
    if (result == cudaSuccess)
        return;
    fprintf(stderr, "study: %s\n", cudaGetErrorString(result));
    exit(EXIT_FAILURE);
}

constexpr size_t RESULT_WORDS = 2 * FRAMES * BLOCKS;

// Noise, with every other frame of so few levels that the tie rule decides some of its blocks.
std::vector<uint8_t> draw_frames() {
    std::minstd_rand random;
    std::vector<uint8_t> frame(WIDTH * HEIGHT), padded;
    for (int number = 0; number <= FRAMES; number++) {
        std::generate(frame.begin(), frame.end(), [&] { return random() >> 8 & (number % 4 < 2 ? 1 : 255); });
        for (int y = 0; y < PADDED_HEIGHT; y++)
            for (int x = 0; x < PITCH; x++)
                padded.push_back(frame[std::clamp(y - RANGE, 0, HEIGHT - 1) * WIDTH +
                                       std::clamp(x - RANGE, 0, WIDTH - 1)]);
    }
    return padded;
}

Frames upload_frames() {
    std::vector<uint8_t> padded = draw_frames();
    uint8_t *pixels = nullptr;
    uint32_t *results = nullptr;
    check(cudaMalloc(&pixels, padded.size()));
    check(cudaMalloc(&results, RESULT_WORDS * sizeof *results));
    check(cudaMemcpy(pixels, padded.data(), padded.size(), cudaMemcpyHostToDevice));
    cudaResourceDesc resource = {};
    resource.resType = cudaResourceTypePitch2D;
    resource.res.pitch2D = {pixels, cudaCreateChannelDesc<uint32_t>(), PITCH / 4, padded.size() / PITCH,
                            PITCH};
    cudaTextureDesc sampling = {};
    cudaTextureObject_t words = 0;
    check(cudaCreateTextureObject(&words, &resource, &sampling, nullptr));
    return {pixels, words, reinterpret_cast<short2 *>(results), results + FRAMES * BLOCKS};
}

struct Way {
    const char *name;
    std::function<void()> launch;
};

template <Memory MEMORY, Lanes LANES, int STRIDE = WINDOW_WORDS>
Way simple(const char *name, const Frames &frames) {
    return {name, [=] {
                by_candidate<MEMORY, LANES, STRIDE><<<dim3(COLS, ROWS, FRAMES), CANDIDATE_THREADS>>>(frames);
            }};
}

// With `resident`, spare shared memory holds a multiprocessor to that many thread blocks.
Way shipped(const char *name, const Frames &frames, int resident = 0) {
    const int tile_cols = full_search_tile_cols(COLS, SIDE, RANGE), across = divide_up(COLS, tile_cols);
    const int tiles = across * divide_up(HEIGHT, FULL_SEARCH_TILE_HEIGHT);
    full_search_batch batch = {};
    for (; batch.count < FRAMES; batch.count++) {
        full_search_job &job = batch.jobs[batch.count];
        job.reference = uintptr_t(frames.pixels + (batch.count * PADDED_HEIGHT + RANGE) * PITCH + RANGE);
        job.current = job.reference + PADDED_HEIGHT * PITCH;
        job.vectors = uintptr_t(frames.vectors + batch.count * BLOCKS);
        job.sad = uintptr_t(frames.sad + batch.count * BLOCKS);
        job.pitch = PITCH, job.first_tile = batch.count * tiles;
        job.width = WIDTH, job.height = HEIGHT, job.range = RANGE;
        job.tile_cols = tile_cols, job.tiles_across = across;
    }
    int room = 0;
    check(cudaDeviceGetAttribute(&room, cudaDevAttrMaxSharedMemoryPerMultiprocessor, 0));
    const int shared =
        std::max(full_search_shared_bytes(tile_cols, SIDE, RANGE), resident ? room / (resident + 1) : 0);
    return {
        name, [=] {
            check(cudaFuncSetAttribute(full_search_16, cudaFuncAttributeMaxDynamicSharedMemorySize, shared));
            full_search_16<<<tiles * FRAMES, FULL_SEARCH_THREADS, shared>>>(batch);
        }};
}

// The median, in milliseconds.
float time_launches(const Way &way, int samples) {
    cudaEvent_t start = nullptr, end = nullptr;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&end));
    std::vector<float> times(samples);
    for (float &time : times) {
        check(cudaEventRecord(start));
        way.launch();
        check(cudaGetLastError());
        check(cudaEventRecord(end));
        check(cudaEventSynchronize(end));
        check(cudaEventElapsedTime(&time, start, end));
    }
    std::sort(times.begin(), times.end());
    return times[samples / 2];
}

} // namespace

int main(int argc, char **) {
    const Frames frames = upload_frames();
    const Way ways[] = {
        simple<Memory::GLOBAL, Lanes::ACROSS>("global memory", frames),
        simple<Memory::TEXTURE, Lanes::ACROSS>("texture objects", frames),
        simple<Memory::SHARED, Lanes::DOWN>("plain shared memory", frames),
        simple<Memory::SHARED, Lanes::DOWN, WINDOW_WORDS + 1>("shared memory without bank conflicts", frames),
        shipped("the shipped kernel", frames),
        simple<Memory::GLOBAL, Lanes::DOWN>("global memory, lanes down", frames),
        simple<Memory::SHARED, Lanes::ACROSS>("plain shared memory, lanes across", frames),
        shipped("the shipped kernel, held to 2 thread blocks", frames, 2),
        shipped("the shipped kernel, held to 1", frames, 1),
    };
    std::vector<uint32_t> first, results(RESULT_WORDS);
    for (const Way &way : ways) {
        check(cudaMemset(frames.vectors, 0xa5, RESULT_WORDS * sizeof(uint32_t)));
        const float milliseconds = time_launches(way, argc > 1 ? 1 : SAMPLES);
        check(cudaMemcpy(results.data(), frames.vectors, RESULT_WORDS * sizeof(uint32_t),
                         cudaMemcpyDeviceToHost));
        if (first.empty())
            first = results;
        if (results != first) {
            fprintf(stderr, "study: %s gives other fields than %s\n", way.name, ways[0].name);
            return EXIT_FAILURE;
        }
        printf("{\"way\": \"%s\", \"seconds\": %g, \"frames\": %d, \"differences\": %g}\n", way.name,
               milliseconds / 1e3, FRAMES, 1.0 * FRAMES * WIDTH * HEIGHT * STEPS * STEPS);
    }
}

/* The kernels' C interface, free of TensorRT.
 *
 * Tensors are dense, row-major and in GPU memory. A function only queues work on its stream: it never allocates or
 * waits, so it can be captured in a CUDA graph. Parameters are trusted; tensor contents may be anything. */
#ifndef BUILD_ENGINE_KERNELS_H
#define BUILD_ENGINE_KERNELS_H

#include <cuda_runtime_api.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { BE_MAX_HEADS = 8, BE_MAX_ANCHORS = 64, BE_MAX_YOLO_CANDIDATES = 4096 };

typedef struct {
    const float* values; /* (batch, anchors * (5 + classes), rows, columns) */
    int32_t rows, columns;
    int32_t first_anchor, anchors;
    float scale_xy;
    int32_t new_coords, softmax;
} BeYoloHead;

typedef struct {
    BeYoloHead heads[BE_MAX_HEADS];
    float anchors[BE_MAX_ANCHORS][2]; /* width and height */
    int32_t head_count, batch, classes;
    int32_t input_height, input_width;
    float score, iou;
    int32_t candidates, max_detections;
} BeYoloDetect;

typedef struct {
    int32_t* count;
    float* boxes;
    float* scores;
    int32_t* classes;
    int32_t* limits_hit;
} BeDetections;

size_t be_yolo_detect_workspace(const BeYoloDetect* job);
cudaError_t be_yolo_detect(const BeYoloDetect* job, BeDetections out, void* workspace, cudaStream_t stream);

typedef enum { BE_RGB, BE_RGBA, BE_NV12, BE_YUYV } BePixelLayout;

typedef struct {
    BePixelLayout layout;
    int32_t batch, height, width, pitch; /* of the frames; the pitch is in bytes */
    int32_t output_height, output_width;
    int32_t left, top, window_width, window_height; /* where the frame lands in the output */
    float colour[3][4];                             /* a pixel's three samples and 1, to levels from 0 to 255 */
    float fill[3], scale[3], offset[3];
} BeCamera;

cudaError_t be_camera(const BeCamera* job, const uint8_t* frames, float* images, cudaStream_t stream);

typedef struct {
    const float* scores;              /* (batch, anchor_count, rows, columns) */
    const float* deltas;              /* (batch, anchor_count * 4, rows, columns) */
    float anchors[BE_MAX_ANCHORS][4]; /* x1, y1, x2, y2 at the first cell */
    int32_t batch, anchor_count, rows, columns;
    int32_t input_height, input_width;
    float stride, min_size, iou;
    int32_t candidates, max_proposals;
} BeProposal;

size_t be_proposal_workspace(const BeProposal* job);
cudaError_t be_proposal(
    const BeProposal* job, int32_t* count, float* boxes, float* scores, void* workspace, cudaStream_t stream);

typedef struct {
    const float* features; /* (batch, channels, rows, columns) */
    const float* boxes;    /* (batch, box_count, 4) */
    int32_t batch, channels, rows, columns, box_count;
    int32_t input_height, input_width, crop_height, crop_width;
} BeCropAndResize;

cudaError_t be_crop_and_resize(const BeCropAndResize* job, float* crops, cudaStream_t stream);

enum { BE_MAX_POINT_COLUMNS = 8, BE_MAX_PILLAR_POINTS = 256 };

typedef struct {
    const float* points;  /* (batch, capacity, columns), with x, y and z first */
    const int32_t* count; /* (batch, 1) */
    int32_t batch, capacity, columns;
    float low[3], high[3], cell[3];
    int32_t grid[2]; /* cells along x and y */
    int32_t pillars, pillar_points;
    int32_t centre_offsets; /* 2 or 3 */
} BeVoxelize;

typedef struct {
    float* features; /* (batch, pillars, pillar_points, columns + 3 + centre_offsets) */
    int32_t* map;    /* (batch, grid[1], grid[0]): each cell's pillar, or `pillars` where it has none */
    int32_t* counts; /* (batch, 4): points given, points in range, cells with a point, points past a full pillar */
} BePillars;

size_t be_voxelize_workspace(const BeVoxelize* job);
cudaError_t be_voxelize(const BeVoxelize* job, BePillars out, void* workspace, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif

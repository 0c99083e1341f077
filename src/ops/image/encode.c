// The ops that encode images as files.
#include "ir/inference.h"
#include "ir/kernel.h"
#include "ops/image/codecs.h"

// The first image of the operand, whose last three axes are rows, columns and channels.
static Status borrow_picture(const Tensor *images, Picture *picture) {
  const int64_t *dims = images->shape.dims + images->shape.rank - 3;
  *picture = (Picture){dims[0], dims[1], dims[2], images->dtype == DTYPE_UINT16, images->data};
  return picture_check_size(picture->height, picture->width, picture->channels);
}

static Status infer_jpeg(Inference *inference) {
  Shape image;
  TRY(infer_input_of_rank(inference, 0, 3, &image));
  Text format = attrs_get(inference->attrs, "format")->string;
  bool may_be_gray = !text_is(format, "rgb") && !dim_conflicts(image.dims[2], 1);
  bool may_be_rgb = !text_is(format, "grayscale") && !dim_conflicts(image.dims[2], 3);
  if (!may_be_gray && !may_be_rgb) {
    return status_invalid("the image must have 1 channel for grayscale or 3 for rgb, but is %s",
                          shape_describe(&image).text);
  }
  *infer_output(inference, 0) = SHAPE_SCALAR;
  return inference->input_count > 1 ? infer_require_scalar(inference, 1) : OK;
}

static JpegWriting jpeg_writing_of(Attrs attrs) {
  return (JpegWriting){
      .is_progressive = attrs_get(attrs, "progressive")->boolean,
      .optimizes_size = attrs_get(attrs, "optimize_size")->boolean,
      .downsamples_chroma = attrs_get(attrs, "chroma_downsampling")->boolean,
      .is_density_per_inch = text_is(attrs_get(attrs, "density_unit")->string, "in"),
      .x_density = (int)attrs_get(attrs, "x_density")->integer,
      .y_density = (int)attrs_get(attrs, "y_density")->integer,
      .xmp_metadata = attrs_get(attrs, "xmp_metadata")->string,
  };
}

static Status encode_jpeg(KernelCall *call, Arena *arena) {
  JpegWriting writing = {
      .downsamples_chroma = true, .is_density_per_inch = true, .x_density = 300, .y_density = 300};
  int64_t quality = attrs_get(call->attrs, "quality")->integer;
  if (call->input_count > 1) {
    quality = tensor_get_integer(call->inputs[1], 0);
  } else {
    writing = jpeg_writing_of(call->attrs);
  }
  if (quality < 0 || quality > 100) {
    return status_invalid("quality must be from 0 to 100");
  }
  writing.quality = (int)quality;
  Picture picture;
  TRY(borrow_picture(call->inputs[0], &picture));
  TextBuilder file = {.arena = arena};
  TRY(jpeg_file_write(&picture, &writing, &file));
  return string_assign(call->outputs[0].data, (Text){file.data, file.size});
}

static Status run_jpeg(KernelCall *call) {
  return kernel_run_with_arena(call, encode_jpeg);
}

static Status infer_png(Inference *inference) {
  TRY(infer_require_rank_at_least(inference, 0, 3));
  int64_t compression = attrs_get(inference->attrs, "compression")->integer;
  if (compression < -1 || compression > 9) {
    return status_invalid("compression must be from -1 to 9");
  }
  const Shape *images = infer_input(inference, 0);
  if (!shape_has_rank(images)) {
    return OK;
  }
  if (images->dims[images->rank - 1] > 4 || shape_element_count(images) == 0) {
    return status_invalid("the images must have pixels of 1 to 4 channels, but have shape %s",
                          shape_describe(images).text);
  }
  *infer_output(inference, 0) = *images;
  infer_output(inference, 0)->rank -= 3;
  return OK;
}

static Status encode_png(KernelCall *call, Arena *arena) {
  Picture picture;
  TRY(borrow_picture(call->inputs[0], &picture));
  TextBuilder file = {.arena = arena};
  for (size_t image = 0; image < tensor_element_count(&call->outputs[0]); image++) {
    file.size = 0;
    TRY(png_file_write(&picture, (int)attrs_get(call->attrs, "compression")->integer, &file));
    TRY(string_assign((String *)call->outputs[0].data + image, (Text){file.data, file.size}));
    picture.samples += picture.height * picture_row_size(&picture);
  }
  return OK;
}

static Status run_png(KernelCall *call) {
  return kernel_run_with_arena(call, encode_png);
}

static const OpRecord records[] = {
    {
        .name = "EncodeJpeg",
        .inputs = "image: uint8",
        .outputs = "contents: string",
        .attributes = "format: {'', 'grayscale', 'rgb'} = ''; quality: int = 95; "
                      "progressive: bool = false; optimize_size: bool = false; "
                      "chroma_downsampling: bool = true; density_unit: {'in', 'cm'} = 'in'; "
                      "x_density: int = 300; y_density: int = 300; xmp_metadata: string = ''",
        .infer = infer_jpeg,
        .run = run_jpeg,
    },
    {
        .name = "EncodeJpegVariableQuality",
        .inputs = "images: uint8; quality: int32",
        .outputs = "contents: string",
        .infer = infer_jpeg,
        .run = run_jpeg,
    },
    {
        .name = "EncodePng",
        .inputs = "image: T",
        .outputs = "contents: string",
        .attributes = "compression: int = -1; T: {uint8, uint16} = uint8",
        .infer = infer_png,
        .run = run_png,
    },
};

REGISTER_OPS(records);

#include "asr/speakers/networks/spectrogram_resnet.h"

#include "nn/batch_norm.h"

namespace myna {
namespace {

constexpr int kSide = 3;  // Of a filter.

// Zeros follow each frame's bands. There is one for every ten, so that halving the bands halves the zeros too.
constexpr int with_padding(int bands) { return bands + bands / 10; }

// PyTorch's [out, in, band, frame] becomes a filter over frames, whose channels are those of three neighbouring bands.
Linear read_conv2d(const Weights& block, std::string_view conv, std::string_view norm_name, int in) {
  constexpr int kOut = SpectrogramResNet::kChannels;
  const BatchNorm norm(block[norm_name], kOut);
  const std::vector<float> stored = norm.folded_into(block[conv].floats("weight", {kOut, in, kSide, kSide}));
  std::vector<float> filter;
  for (int out = 0; out < kOut; ++out) {
    for (int band = 0; band < kSide; ++band) {
      for (int channel = 0; channel < in; ++channel) {
        const float* frames = &stored[((out * in + channel) * kSide + band) * kSide];
        filter.insert(filter.end(), frames, frames + kSide);
      }
    }
  }
  return block.conv1d_of(filter, {kSide * in, kOut, kSide}, norm.shift, FilterUse::whole);
}

Linear read_shortcut(const Weights& shortcut) {
  constexpr int kChannels = SpectrogramResNet::kChannels;
  const BatchNorm norm(shortcut[1], kChannels);
  const std::vector<float> filter = norm.folded_into(shortcut[0].floats("weight", {kChannels, kChannels}));
  return shortcut.conv1d_of(filter, {kChannels, kChannels, 1}, norm.shift, FilterUse::whole);
}

}  // namespace

// A row for each band of each frame, with zeros on all four sides. A band's neighbours are then the rows beside it, and
// its neighbours in time lie a frame's width away. So a convolution in two dimensions is a dilated one in one
// dimension, over a view whose rows overlap.
struct SpectrogramResNet::Image {
  int width() const { return with_padding(bands); }
  int margin() const { return width() + 1; }  // Rows of zeros before the first frame, and after the last.
  Tensor cells() const { return padded.slice_rows(margin(), frames * width()); }
  Tensor by_frame() const { return cells().reshaped(width() * padded.columns); }

  Tensor every(int stride) const {
    return {cells().data, cells().rows / stride, padded.columns, stride * padded.stride};
  }

  // Every `stride`th band with its two neighbours, from the frame before the first to the one after the last.
  Tensor neighbourhoods(int stride) const {
    return {padded.data, (frames + 2) * width() / stride, kSide * padded.columns, stride * padded.stride};
  }

  int frames = 0, bands = 0;
  Tensor padded;
};

SpectrogramResNet::SpectrogramResNet(const Weights& head)
    : stem_(read_conv2d(head.in(Precision::f32), "conv1", "bn1", 1)),
      last_(read_conv2d(head, "conv2", "bn2", kChannels)),
      zeros_(head.tensor_of(std::vector<float>(with_padding(kBands) * kChannels), with_padding(kBands) * kChannels)) {
  for (const std::string_view name : {"layer1.0", "layer1.1", "layer2.0", "layer2.1"}) {
    const Weights block = head[name];
    blocks_.push_back({read_conv2d(block, "conv1", "bn1", kChannels), read_conv2d(block, "conv2", "bn2", kChannels)});
    if (name.ends_with('0')) blocks_.back().shortcut = read_shortcut(block["shortcut"]);
  }
}

SpectrogramResNet::Image SpectrogramResNet::blank_image(Ops& ops, int frames, int bands, int channels) {
  Image image{frames, bands};
  image.padded = ops.temporary(frames * image.width() + 2 * image.margin(), channels);
  return image;
}

void SpectrogramResNet::clear_padding(Ops& ops, const Image& image) const {
  const auto clear = [&](Tensor x) { ops.copy(zeros_.slice_columns(0, x.columns).repeated(x.rows), x); };
  const int channels = image.padded.columns;
  clear(image.padded.slice_rows(0, image.margin()));
  clear(image.padded.slice_rows(image.padded.rows - image.margin(), image.margin()));
  clear(image.by_frame().slice_columns(image.bands * channels, (image.width() - image.bands) * channels));
}

// relu(filter(x) + addend). The stride is that of the bands.
SpectrogramResNet::Image SpectrogramResNet::conv2d(Ops& ops, const Image& x, const Linear& filter, int stride,
                                                   Tensor addend) const {
  const Image out = blank_image(ops, x.frames, x.bands / stride, kChannels);
  ops.conv1d({}, x.neighbourhoods(stride), filter, {.taps = kSide, .dilation = out.width()},
             {.activation = Activation::relu, .addend = addend}, out.cells());
  clear_padding(ops, out);
  return out;
}

Tensor SpectrogramResNet::operator()(Ops& ops, Tensor spectrogram) const {
  Image x = blank_image(ops, spectrogram.rows, kBands, 1);
  ops.copy(spectrogram, x.by_frame().slice_columns(0, kBands));
  clear_padding(ops, x);

  x = conv2d(ops, x, stem_, 1);
  for (const Block& block : blocks_) {
    const int stride = block.shortcut ? 2 : 1;
    const Tensor shortcut = block.shortcut ? ops.linear(x.every(stride), *block.shortcut) : x.cells();
    x = conv2d(ops, conv2d(ops, x, block.first, stride), block.second, 1, shortcut);
  }
  return conv2d(ops, x, last_, 2).by_frame().slice_columns(0, kOutputBands * kChannels);
}

}  // namespace myna

// The input row under one tap of an output row, or -1 for padding.
int row_under(Taps taps, int row, int tap) {
  const int sequence = row / taps.output_length;
  const int position = (row - sequence * taps.output_length) * taps.stride + tap * taps.dilation - taps.left_padding;
  return position < 0 || position >= taps.input_length ? -1 : sequence * taps.input_length + position;
}

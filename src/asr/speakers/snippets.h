#pragma once

#include <vector>

#include "asr/speakers/activity.h"

namespace myna::speakers {

// A few seconds in which the same speaker, or the same two, seem to talk. Pipelines usually embed each local speaker of
// each window, which takes every second of speech many times. Snippets do not overlap, so each is embedded once, and a
// local speaker's voice is the mean of the snippets in which it is active.
struct Snippet {
  int frames() const;
  float seconds() const { return frame_seconds(frames()); }

  std::vector<FrameRange> ranges;  // In order, without the pauses between them.
  bool is_overlapped = false;
  std::vector<float> embedding;  // Of length 1.
};

// Goes through the frames once, as soon as no further window will cover them.
class SnippetCutter {
 public:
  void advance(const Activity& activity, int end);
  void close();  // Ends the open snippets.

  std::vector<Snippet> take();  // They lack their embeddings.

  int position() const { return position_; }
  int first_open_frame() const;  // No snippet that is still to come starts earlier.

 private:
  bool continues(const Activity& activity, const Snippet& snippet) const;
  void extend(Snippet& snippet);
  void close(Snippet& snippet);

  int position_ = 0;
  Snippet alone_, overlapped_{.is_overlapped = true};
  std::vector<Snippet> closed_;
};

}  // namespace myna::speakers

#pragma once

#include <cstddef>
#include <vector>

#include "llm/split/later_layers.h"
#include "llm/split/ring.h"

namespace myna {

// The layers of all other ranks, as rank 0 sees them. `ring` outlives it, and the other ranks stop when it ends.
class RemoteLayers final : public LaterLayers {
 public:
  explicit RemoteLayers(Ring& ring) : ring_(ring) {}
  RemoteLayers(const RemoteLayers&) = delete;
  RemoteLayers& operator=(const RemoteLayers&) = delete;
  ~RemoteLayers() override { ring_.send({}); }

  void handle(PartMessage& message) override;
  bool works_alongside() const override { return true; }

 private:
  Ring& ring_;
  std::vector<std::byte> bytes_;
};

// What each other rank does until then.
void relay_messages(Ring& ring, LaterLayers& own);

// Every rank calls it. It throws on the first whose value is not rank 0's.
void require_same_model(Ring& ring, std::size_t fingerprint);

}  // namespace myna

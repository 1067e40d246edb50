#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace myna {

// Processes that each send to the next, and the last to the first. Both calls wait without using the processor.
class Ring {
 public:
  virtual ~Ring() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  // Returns once the next rank has taken the message, so none gets more than one message ahead of it.
  virtual void send(std::span<const std::byte> message) = 0;
  virtual void receive(std::vector<std::byte>& message) = 0;

  bool is_last() const { return rank() == size() - 1; }
};

}  // namespace myna

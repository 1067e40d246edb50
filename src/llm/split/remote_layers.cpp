#include "llm/split/remote_layers.h"

#include <algorithm>
#include <cstring>

#include "core/error.h"

// Ranks run the same program on the same kind of processor, so records travel as they lie in memory.
namespace myna {
namespace {

void for_each_list(auto& message, const auto& visit) {
  visit(message.tables.positions);
  visit(message.tables.paged.sequences);
  visit(message.tables.paged.pages);
  visit(message.tables.page_copies);
  visit(message.tables.states);
  visit(message.adapter_scales);
  visit(message.wanted_rows);
  visit(message.hidden);
}

void encode(const PartMessage& message, std::vector<std::byte>& bytes) {
  const auto put = [&bytes](const void* data, std::size_t size) {
    bytes.insert(bytes.end(), static_cast<const std::byte*>(data), static_cast<const std::byte*>(data) + size);
  };
  bytes.clear();
  put(&message.header, sizeof message.header);
  for_each_list(message, [&]<class T>(const std::vector<T>& list) {
    const std::size_t count = list.size();
    put(&count, sizeof count);
    put(list.data(), count * sizeof(T));
  });
}

void decode(std::span<const std::byte> bytes, PartMessage& message) {
  const auto take = [&bytes](void* data, std::size_t size) {
    require(size <= bytes.size(), "a message is cut short: do all ranks run the same build of Myna?");
    if (size > 0) std::memcpy(data, bytes.data(), size);
    bytes = bytes.subspan(size);
  };
  take(&message.header, sizeof message.header);
  for_each_list(message, [&]<class T>(std::vector<T>& list) {
    std::size_t count = 0;
    take(&count, sizeof count);
    list.resize(std::min(count, bytes.size()));
    take(list.data(), list.size() * sizeof(T));
  });
}

}  // namespace

void RemoteLayers::handle(PartMessage& message) {
  encode(message, bytes_);
  ring_.send(bytes_);
  if (!message.wants_answer()) return;
  ring_.receive(bytes_);
  decode(bytes_, message);
}

void relay_messages(Ring& ring, LaterLayers& own) {
  PartMessage message;
  std::vector<std::byte> bytes;
  for (ring.receive(bytes); !bytes.empty(); ring.receive(bytes)) {
    decode(bytes, message);
    own.handle(message);
    if (ring.is_last() && !message.wants_answer()) continue;
    encode(message, bytes);
    ring.send(bytes);
  }
  if (!ring.is_last()) ring.send({});
}

void require_same_model(Ring& ring, std::size_t fingerprint) {
  const auto own = std::as_bytes(std::span(&fingerprint, 1));
  if (ring.rank() > 0) {
    std::vector<std::byte> first;
    ring.receive(first);
    require(std::ranges::equal(own, first), "the model, its adapters, precision or context differ from rank 0's");
  }
  if (!ring.is_last()) ring.send(own);
}

}  // namespace myna

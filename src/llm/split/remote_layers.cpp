#include "llm/split/remote_layers.h"

#include <algorithm>
#include <cstring>

#include "core/error.h"

// Ranks run the same program on the same kind of processor, so records travel as they lie in memory.
namespace myna {
namespace {

// `record` is given each plain record, and `sized` each list, after which it must have its final size.
void for_each_field(auto& message, const auto& record, const auto& sized) {
  const auto records = [&](auto& list) {
    sized(list);
    record(list.data(), list.size() * sizeof list.front());
  };
  record(&message.header, sizeof message.header);
  records(message.tables.positions);
  sized(message.tables.groups);
  for (auto& group : message.tables.groups) {
    record(&group.form, sizeof group.form);
    records(group.paged.sequences);
    records(group.paged.pages);
    records(group.page_copies);
  }
  records(message.tables.recurrences);
  records(message.adapter_scales);
  records(message.wanted_rows);
  records(message.hidden);
}

void encode(const PartMessage& message, std::vector<std::byte>& bytes) {
  const auto put = [&bytes](const void* data, std::size_t size) {
    bytes.insert(bytes.end(), static_cast<const std::byte*>(data), static_cast<const std::byte*>(data) + size);
  };
  bytes.clear();
  for_each_field(message, put, [&](const auto& list) {
    const std::size_t count = list.size();
    put(&count, sizeof count);
  });
}

void decode(std::span<const std::byte> bytes, PartMessage& message) {
  const auto take = [&bytes](void* data, std::size_t size) {
    require(size <= bytes.size(), "a message is cut short: do all ranks run the same build of Myna?");
    if (size > 0) std::memcpy(data, bytes.data(), size);
    bytes = bytes.subspan(size);
  };
  for_each_field(message, take, [&](auto& list) {
    std::size_t count = 0;
    take(&count, sizeof count);
    list.resize(std::min(count, bytes.size()));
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

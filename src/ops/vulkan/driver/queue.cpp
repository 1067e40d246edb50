#include "ops/vulkan/driver/queue.h"

#include <algorithm>

#include "ops/device.h"

namespace myna::vulkan {
namespace {

constexpr std::size_t kMostDispatches = 4096;
constexpr std::size_t kLongestCopy = std::size_t{1} << 29;
constexpr std::size_t kMostOverlappingCopies = 64;
constexpr std::size_t kStagingAlignment = 256;
constexpr std::size_t kInternedBytes = kArgumentBytes, kMostInterned = 4096;

bool is_separate(const Card& card) { return !card.facts.is_integrated && !card.facts.is_software; }

// The multiplications of one submission. They are meant to take the slowest GPU of each kind well under a second.
double most_work(const Card& card) { return is_separate(card) ? 5e9 * card.processors : 1e10; }

}  // namespace

struct Queue::Dropped {
  void free_all() {
    const std::scoped_lock lock(mutex);
    for (const Allocation& allocation : allocations) context->allocator().free(allocation);
    allocations.clear();
  }

  std::shared_ptr<Context> context;
  std::mutex mutex;
  std::vector<Allocation> allocations;
  bool has_queue = true;
};

Queue::Queue(std::shared_ptr<Context> context)
    : context_(std::move(context)),
      dropped_(std::make_shared<Dropped>()),
      recordings_(*context_),
      staging_(context_->allocator().allocate(2 * kStagingBytes, Place::host)),
      scratch_([this](std::size_t bytes) { return allocate_uninitialized(bytes); }) {
  dropped_->context = context_;
  staging_owner_ = own(staging_);
}

// A lost device runs nothing more, so its memory may be freed all the same.
Queue::~Queue() {
  try {
    recordings_.wait_for(recordings_.submitted());
    finish();
  } catch (const std::exception&) {
    listed_.clear();
  }
  context_->pipelines().save(std::chrono::seconds(0));
  {
    const std::scoped_lock lock(dropped_->mutex);
    dropped_->has_queue = false;
  }
  dropped_->free_all();
}

void Queue::launch_bytes(const Kernel& kernel, Grid grid, std::span<const std::byte> arguments, Order order) {
  if (grid.x == 0 || grid.y == 0 || grid.z == 0) return;
  if (listed_.size() >= kMostDispatches) submit();
  Dispatch dispatch{context_->pipelines().of(kernel), grid, order};
  std::ranges::copy(arguments, dispatch.arguments.begin());
  listed_.push_back(dispatch);
  if (order == Order::after) overlapping_copies_.clear();
}

void Queue::count_work(int rows, double multiplications_each) {
  // One stream's step reads a card's memory once at most, which is quick, so it stays one command buffer.
  if (rows == 1 && is_separate(card())) return;
  const double work = rows * multiplications_each;
  if (listed_work_ + work > most_work(card()) || listed_.size() >= kMostDispatches) submit();
  listed_work_ += work;
}

int Queue::most_at_once(double multiplications_each) const {
  return static_cast<int>(std::clamp(most_work(card()) / multiplications_each, 1.0, 65535.0));
}

// If this fails for lack of memory, the dispatches stay listed.
void Queue::submit() {
  if (listed_.empty()) return;
  recordings_.submit(listed_);
  listed_.clear();
  overlapping_copies_.clear();
  listed_work_ = 0;
}

void Queue::finish() {
  submit();
  recordings_.wait_for(recordings_.submitted());
  staging_half_ = staging_used_ = 0;  // So the next step's transfers have the same addresses.
  dropped_->free_all();
  context_->pipelines().save(std::chrono::seconds(5));
}

Memory Queue::own(const Allocation& allocation) {
  return {allocation.address, [dropped = dropped_, allocation](std::byte*) {
            const std::scoped_lock lock(dropped->mutex);
            if (!dropped->has_queue) return dropped->context->allocator().free(allocation);
            dropped->allocations.push_back(allocation);
          }};
}

Memory Queue::allocate_uninitialized(std::size_t bytes) {
  try {
    return own(context_->allocator().allocate(bytes, Place::device));
  } catch (const OutOfDeviceMemory&) {
    finish();
    return own(context_->allocator().allocate(bytes, Place::device));
  }
}

Memory Queue::allocate(std::size_t bytes) {
  Memory memory = allocate_uninitialized(bytes);
  copy(nullptr, memory.get(), bytes);
  return memory;
}

std::size_t Queue::free_memory() {
  finish();
  return context_->allocator().free_memory();
}

void Queue::copy(const void* from, void* to, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes; done += kLongestCopy) {
    const CopyArguments arguments{from == nullptr ? nullptr : static_cast<const std::byte*>(from) + done,
                                  static_cast<std::byte*>(to) + done,
                                  static_cast<int>(std::min(bytes - done, kLongestCopy))};
    const Copied own{reinterpret_cast<std::uintptr_t>(arguments.from), reinterpret_cast<std::uintptr_t>(arguments.to),
                     static_cast<std::size_t>(arguments.bytes)};
    const auto clashes = [&](const Copied& other) {
      const auto meet = [&](std::uintptr_t mine, std::uintptr_t theirs) {
        return mine < theirs + other.bytes && theirs < mine + own.bytes;
      };
      return meet(own.to, other.to) || meet(own.to, other.from) || meet(own.from, other.to);
    };
    const bool may_overlap = !overlapping_copies_.empty() && overlapping_copies_.size() < kMostOverlappingCopies &&
                             listed_.size() < kMostDispatches && std::ranges::none_of(overlapping_copies_, clashes);
    launch({"copy"}, {divide_up(arguments.bytes, kCopiedBytes)}, arguments, may_overlap ? Order::beside : Order::after);
    overlapping_copies_.push_back(own);
  }
}

std::size_t Queue::take_staging(std::size_t bytes) {
  if (staging_used_ + bytes > kStagingBytes) {
    submit();
    recordings_.wait_for(other_halfs_submission_);
    other_halfs_submission_ = recordings_.submitted();
    staging_half_ = 1 - staging_half_;
    staging_used_ = 0;
  }
  return staging_half_ * kStagingBytes +
         std::exchange(staging_used_, round_up(staging_used_ + bytes, kStagingAlignment));
}

void Queue::upload(void* device, std::size_t bytes, const std::function<void(std::byte*)>& write) {
  const std::size_t offset = take_staging(bytes);
  write(staging_.mapped + offset);
  copy(staging_.address + offset, device, bytes);
}

void Queue::upload(const void* host, void* device, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes; done += kStagingBytes) {
    const std::span part(static_cast<const std::byte*>(host) + done, std::min(bytes - done, kStagingBytes));
    upload(static_cast<std::byte*>(device) + done, part.size(),
           [&part](std::byte* to) { std::ranges::copy(part, to); });
  }
}

void Queue::download(const void* device, void* host, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes; done += kStagingBytes) {
    const std::size_t count = std::min(bytes - done, kStagingBytes), offset = take_staging(count);
    copy(static_cast<const std::byte*>(device) + done, staging_.address + offset, count);
    finish();
    std::memcpy(static_cast<std::byte*>(host) + done, staging_.mapped + offset, count);
  }
}

// When the room is full it is filled anew, which is safe because uploads keep their order.
Address Queue::intern(std::string_view bytes) {
  if (const auto known = interned_.find(bytes); known != interned_.end()) return known->second;
  if (!interned_memory_) interned_memory_ = allocate_uninitialized(kInternedBytes * kMostInterned);
  if (interned_.size() == kMostInterned) interned_.clear();
  std::byte* address = interned_memory_.get() + interned_.size() * kInternedBytes;
  upload(bytes.data(), address, bytes.size());
  interned_.emplace(bytes, address);
  return address;
}

}  // namespace myna::vulkan

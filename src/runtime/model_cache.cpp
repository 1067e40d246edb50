#include "runtime/model_cache.h"

#include <utility>

#include "ops/device.h"

namespace myna {

ModelCache::ModelCache(ModelCacheOptions options) : options_(std::move(options)), janitor_([this] { tidy(); }) {}

ModelCache::~ModelCache() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  released_.notify_one();
}

ModelCache::Model ModelCache::get(const std::string& name, const std::function<Model()>& load) {
  std::promise<Model> loading;
  std::unique_lock lock(mutex_);
  const auto [place, is_new] = entries_.try_emplace(name);
  if (is_new) place->second = std::make_shared<Entry>(Entry{.model = loading.get_future()});
  const std::shared_ptr<Entry> entry = place->second;
  ++entry->holders;
  lock.unlock();
  Model hold(nullptr, [this, entry](void*) { release(*entry); });

  if (is_new) {
    try {
      loading.set_value(load_making_room(load));
    } catch (...) {
      lock.lock();
      entries_.erase(name);  // The next to ask tries again.
      lock.unlock();
      loading.set_exception(std::current_exception());
    }
  }
  return {std::move(hold), entry->model.get().get()};
}

// The budget counts the host's memory alone, so a GPU is found to be full by trying.
ModelCache::Model ModelCache::load_making_room(const std::function<Model()>& load) {
  try {
    return load();
  } catch (const OutOfDeviceMemory&) {
    std::unique_lock lock(mutex_);
    if (longest_unused() == entries_.end()) throw;
    while (longest_unused() != entries_.end()) drop(longest_unused(), lock);
  }
  return load();
}

void ModelCache::make_room(std::size_t bytes) {
  std::unique_lock lock(mutex_);
  while (exceeds_budget(bytes) && longest_unused() != entries_.end()) drop(longest_unused(), lock);
}

bool ModelCache::has(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  const auto entry = entries_.find(name);
  return entry != entries_.end() && entry->second->is_loaded();
}

void ModelCache::forget(const std::string& name, const Model& model) {
  const std::scoped_lock lock(mutex_);
  const auto entry = entries_.find(name);
  if (entry != entries_.end() && entry->second->is_loaded() && entry->second->model.get() == model)
    entries_.erase(entry);
}

void ModelCache::release(Entry& entry) {
  const std::scoped_lock lock(mutex_);
  --entry.holders;
  entry.last_used = Clock::now();
  released_.notify_one();
}

// The last model stays whatever the budget, or every request would load it again.
void ModelCache::tidy() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    const auto oldest = longest_unused();
    const bool has_unused = oldest != entries_.end();
    const bool expires = has_unused && options_.idle_time.count() > 0;
    const auto expiry = expires ? oldest->second->last_used + options_.idle_time : Clock::time_point::max();
    if (Clock::now() >= expiry || (has_unused && entries_.size() > 1 && exceeds_budget(0))) {
      drop(oldest, lock);
    } else if (expires) {
      released_.wait_until(lock, expiry);
    } else {
      released_.wait(lock);
    }
  }
}

ModelCache::Entries::iterator ModelCache::longest_unused() {
  auto oldest = entries_.end();
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
    if (entry->second->holders > 0) continue;
    if (oldest == entries_.end() || entry->second->last_used < oldest->second->last_used) oldest = entry;
  }
  return oldest;
}

bool ModelCache::exceeds_budget(std::size_t more_bytes) const {
  return options_.budget > 0 && options_.memory_in_use() + more_bytes > options_.budget;
}

// Unmapping gigabytes takes a while, so others may use the cache meanwhile.
void ModelCache::drop(Entries::iterator entry, std::unique_lock<std::mutex>& lock) {
  std::shared_future<Model> model = std::move(entry->second->model);
  entries_.erase(entry);
  lock.unlock();
  model = {};
  trim_heap();  // A vocabulary is many small blocks, which the allocator would keep.
  lock.lock();
}

}  // namespace myna

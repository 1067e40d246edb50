#pragma once

#include <functional>
#include <memory>

#include "server/routes/api.h"
#include "server/wyoming/framing.h"
#include "server/wyoming/services.h"

namespace myna::server::wyoming {

// One transcription or synthesis. The connection's thread gives it the client's events, while a second thread sends
// its results.
class Exchange {
 public:
  using Send = std::function<void(const Event&)>;

  virtual ~Exchange() = default;

  virtual bool take(const Event& event) = 0;  // True if that was its last. It passes over other kinds of event.
  virtual bool wants_more() const = 0;        // False while the work has too much input waiting.

  // Returns when all is sent. Throws if the work fails, or once the request's `check` does.
  virtual void answer(const Send& send) = 0;
};

// The request outlives the exchange. `settings` are the data of a `transcribe` event.
std::unique_ptr<Exchange> open_hearing(const Api& api, const Services& services, const Request& request,
                                       const Field& settings);

// `first` is a `synthesize` or a `synthesize-start` event. The exchange has yet to take it.
std::unique_ptr<Exchange> open_speaking(const Api& api, const Services& services, const Request& request,
                                        const Event& first);

}  // namespace myna::server::wyoming

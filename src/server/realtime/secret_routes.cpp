#include "server/realtime/secret_routes.h"

#include <chrono>
#include <string>
#include <utility>

#include "server/realtime/beta.h"
#include "server/realtime/plan.h"
#include "server/realtime/session.h"
#include "server/responses.h"

namespace myna::server::realtime {
namespace {

Json body_of(const Request& request) { return request.body.empty() ? Json::object() : parse_object(request.body); }

// The range and the default are OpenAI's.
std::chrono::seconds read_lifetime(const Field& expiry) {
  expiry["anchor"].one_of_or_first({"created_at"});
  return std::chrono::seconds(expiry["seconds"].integer_or(600, 10, 7200));
}

struct Issuer {
  Response client_secret(const Request& request) const {
    const Json body = body_of(request);
    const Field wanted = Field(body)["session"];
    wanted.expect(dialect_of(wanted, Dialect::current) == Dialect::current, "no fields of the beta protocol");
    const Json session = session_for(request, wanted, wanted["type"].json() == "transcription");
    Json answer = issue(request, session, Field(body)["expires_after"]);
    answer["session"] = shown_session(session);
    return json_response(answer);
  }

  Response beta_session(const Request& request, bool transcribes) const {
    const Json body = body_of(request);
    const Json wanted = settings_from_beta(Field(body));
    const Json session = session_for(request, Field(wanted), transcribes);
    const Field secret = Field(body)["client_secret"];
    Json answer = session_in_beta(shown_session(session));
    answer["client_secret"] = issue(request, session, secret[transcribes ? "expires_at" : "expires_after"]);
    return json_response(answer);
  }

  // It loads the models, so that a wrong name is told to the key's holder, and the client need not wait for them.
  Json session_for(const Request& request, const Field& wanted, bool transcribes) const {
    Json session = first_session(runtime.catalog(), transcribes, transcribes ? "" : wanted["model"].text_or(""));
    if (wanted) session = updated_session(std::move(session), wanted);
    return Plan(runtime, request.owner, std::move(session)).session();
  }

  Json issue(const Request& request, const Json& session, const Field& expiry) const {
    const std::chrono::seconds lifetime = read_lifetime(expiry);
    return {{"value", secrets->issue({request.owner, to_text(session)}, lifetime)},
            {"expires_at", unix_time() + lifetime.count()}};
  }

  Runtime& runtime;
  std::shared_ptr<ClientSecrets> secrets;
};

}  // namespace

void add_secret_routes(Routes& routes, Runtime& runtime, const std::shared_ptr<ClientSecrets>& secrets) {
  const Issuer issuer{runtime, secrets};
  routes.http.push_back({"POST", "/v1/realtime/client_secrets",
                         [issuer](const Request& request) { return issuer.client_secret(request); }});
  for (const bool transcribes : {false, true}) {
    routes.http.push_back({"POST", transcribes ? "/v1/realtime/transcription_sessions" : "/v1/realtime/sessions",
                           [=](const Request& request) { return issuer.beta_session(request, transcribes); }});
  }
}

}  // namespace myna::server::realtime

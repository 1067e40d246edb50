#include "server/llama/state.h"

#include <algorithm>

#include "runtime/loaded_models.h"
#include "server/llama/wording.h"

namespace myna::server::llama {
namespace {

void describe_template(const LoadedLanguageModel& loaded, Json& props) try {
  const ChatTemplate &plain = loaded.chat().chat_template(false), &with_tools = loaded.chat().chat_template(true);
  const ChatAbilities abilities = with_tools.abilities();
  props["chat_template"] = plain.source();
  if (with_tools.source() != plain.source()) props["chat_template_tool_use"] = with_tools.source();
  props["chat_template_caps"] = {{"supports_system_role", abilities.system_role},
                                 {"supports_tools", abilities.tools},
                                 {"supports_tool_calls", abilities.tool_calls},
                                 {"supports_parallel_tool_calls", abilities.parallel_tool_calls}};
} catch (const Error&) {
  props["chat_template"] = "";  // A model whose template is broken can still continue a text.
}

ModelFacts read_facts(const Api& api, const LoadedModel& loaded) {
  ModelFacts facts{
      .props = {{"total_slots", loaded.spec.parallel},
                {"model_alias", loaded.name},
                {"model_path", loaded.path.filename().string()},  // Where it lies is the operator's affair.
                {"modalities", {{"vision", false}, {"video", false}, {"audio", false}}}}};
  GenerationOptions usual = extras_of(api, loaded.spec).defaults.generation;
  if (const auto* embedder = dynamic_cast<const LoadedEmbedder*>(&loaded)) {
    facts.context = embedder->model.max_tokens();
    facts.meta = {{"n_ctx_train", facts.context}, {"n_embd", embedder->model.dimensions()}};
  } else {
    const auto& language = dynamic_cast<const LoadedLanguageModel&>(loaded);
    const Tokenizer& tokenizer = language.model.tokenizer;
    usual.sampling = language.model.sampling;
    facts.context = language.context;
    facts.meta = {{"n_vocab", tokenizer.size()},
                  {"n_ctx_train", language.model.network.context_length},
                  {"n_embd", language.model.network.output.weights->inputs}};
    facts.props["bos_token"] = tokenizer.bos() ? tokenizer.pieces()[*tokenizer.bos()] : "";
    facts.props["eos_token"] = tokenizer.eos() ? tokenizer.pieces()[*tokenizer.eos()] : "";
    describe_template(language, facts.props);
  }
  facts.meta["n_ctx"] = facts.context;
  facts.props["default_generation_settings"] = {{"params", generation_settings(usual)}, {"n_ctx", facts.context}};
  return facts;
}

}  // namespace

std::vector<float> State::adapter_scales(const Api& api, int owner, const ModelSpec& model) const {
  const std::scoped_lock lock(mutex_);
  const auto chosen = adapter_scales_.find({owner, model.alias});
  return chosen != adapter_scales_.end() ? chosen->second : extras_of(api, model).defaults.generation.adapter_scales;
}

void State::set_adapter_scales(int owner, const ModelSpec& model, std::vector<float> scales) {
  const std::scoped_lock lock(mutex_);
  adapter_scales_[{owner, model.alias}] = std::move(scales);
}

ModelFacts State::facts(const Api& api, const ModelSpec& model) {
  std::shared_ptr<LoadedModel> loaded = api.runtime.peek(model);
  if (!loaded) {
    if (const std::scoped_lock lock(mutex_); facts_.contains(&model)) return facts_.at(&model);
    loaded = api.runtime.for_client(model);
  }
  ModelFacts facts = read_facts(api, *loaded);
  const std::scoped_lock lock(mutex_);
  return facts_[&model] = std::move(facts);
}

double State::recent_rate(const std::string& name, Work total) {
  const std::scoped_lock lock(mutex_);
  const Work before = std::exchange(reported_[name], total);
  return total.seconds > before.seconds ? (total.tokens - before.tokens) / (total.seconds - before.seconds) : 0;
}

const ModelExtras& extras_of(const Api& api, const ModelSpec& model) {
  static const ModelExtras kNone;
  const auto& options = api.options.llama_server;
  return options && options->models.contains(model.alias) ? options->models.at(model.alias) : kNone;
}

const ModelSpec& choose_text_model(const Api& api, const std::string& name) {
  const Catalog& catalog = api.runtime.catalog();
  constexpr std::array kRoles{ModelRole::language, ModelRole::embedding, ModelRole::reranking};
  for (const ModelRole role : kRoles) {
    if (const ModelSpec* named = catalog.find(role, name)) return *named;
  }
  const auto* served = std::ranges::find_if(
      kRoles, [&](ModelRole role) { return std::ranges::count(catalog.models(), role, &ModelSpec::role) > 0; });
  return catalog.choose(served != kRoles.end() ? *served : ModelRole::language, name);
}

}  // namespace myna::server::llama

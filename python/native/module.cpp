// myna._native, which python/myna/_native.pyi describes.

#include "arguments.h"
#include "job.h"

namespace myna::python {
namespace {

using ModelRole = decltype(MYNA_MODEL_VAD);

nb::list to_list(const char* const* texts, size_t count) {
  nb::list list;
  for (const char* text : std::span(texts, count)) list.append(to_text(text));
  return list;
}

nb::bytearray room_for_floats(size_t count) { return nb::bytearray(nullptr, count * sizeof(float)); }

class Model {
 public:
  Model(ModelRole kind, nb::handle name, nb::handle options, nb::handle on_progress) {
    Arguments arguments;
    const char* path = arguments.path(name);
    const myna_model_options* fields = arguments.options(myna_model_options_init, options);
    myna_model* model = nullptr;
    call(on_progress,
         [&](const myna_callbacks* callbacks) { return myna_model_load(kind, path, fields, callbacks, &model); });
    model_ = own(model);
  }

  nb::dict info() const {
    const std::shared_ptr<myna_model> model = open_model();
    const myna_model_info& info = *myna_model_get_info(model.get());
    nb::dict fields;
    fields["path"] = nb::bytes(info.path);
    fields["device"] = to_text(info.device);
    fields["languages"] = to_list(info.languages, info.language_count);
    fields["voices"] = to_list(info.voices, info.voice_count);
    fields["sample_rate"] = info.sample_rate;
    fields["context"] = info.context;
    fields["dimensions"] = info.dimensions;
    return fields;
  }

  void close() { model_.reset(); }

  JobHandle transcribe(nb::handle audio, nb::handle options) const {
    Arguments arguments;
    return start(myna_transcribe, arguments.audio(audio), arguments.options(myna_transcribe_options_init, options));
  }

  JobHandle align(nb::handle audio, nb::handle script, nb::handle options) const {
    Arguments arguments;
    return start(myna_align, arguments.audio(audio), arguments.script(script),
                 arguments.options(myna_transcribe_options_init, options));
  }

  JobHandle listen(int sample_rate, nb::handle options) const {
    return start(myna_listen, sample_rate, Arguments().options(myna_transcribe_options_init, options));
  }

  JobHandle diarize(nb::handle audio, nb::handle options) const {
    Arguments arguments;
    return start(myna_diarize, arguments.audio(audio), arguments.options(myna_diarize_options_init, options));
  }

  JobHandle detect_speech(nb::handle audio, nb::handle options) const {
    Arguments arguments;
    return start(myna_detect_speech, arguments.audio(audio), arguments.options(myna_vad_options_init, options));
  }

  JobHandle speak(nb::handle text, nb::handle options, nb::handle clone) const {
    Arguments arguments;
    return start(myna_speak, arguments.text(text, "text"), arguments.speech_options(options, clone));
  }

  JobHandle chat(nb::handle messages, nb::handle options) const {
    Arguments arguments;
    return start(myna_chat, arguments.text(messages, "messages"),
                 arguments.options(myna_generate_options_init, options));
  }

  JobHandle complete(nb::handle prompt, nb::handle options) const {
    Arguments arguments;
    return start(myna_complete, arguments.text(prompt, "prompt"),
                 arguments.options(myna_generate_options_init, options));
  }

  template <auto kFunction>
  void with_state_file(nb::handle path) const {
    Arguments arguments;
    const std::shared_ptr<myna_model> model = open_model();
    call(nb::none(), std::bind_front(kFunction, model.get(), arguments.path(path)));
  }

  void speak_to_file(nb::handle text, nb::handle options, nb::handle clone, nb::handle path,
                     nb::handle on_progress) const {
    Arguments arguments;
    const std::shared_ptr<myna_model> model = open_model();
    call(on_progress, std::bind_front(myna_speak_to_file, model.get(), arguments.text(text, "text"),
                                      arguments.speech_options(options, clone), arguments.path(path)));
  }

  nb::bytearray embed(nb::handle texts, nb::handle on_progress) const {
    Arguments arguments;
    const std::span<const char* const> all = arguments.texts(texts, "a text");
    const std::shared_ptr<myna_model> model = open_model();
    nb::bytearray vectors = room_for_floats(all.size() * myna_model_get_info(model.get())->dimensions);
    call(on_progress, [&, out = static_cast<float*>(vectors.data())](const myna_callbacks* callbacks) {
      return myna_embed(model.get(), all.data(), all.size(), callbacks, out);
    });
    return vectors;
  }

  nb::bytearray rerank(nb::handle query, nb::handle documents, nb::handle on_progress) const {
    Arguments arguments;
    const char* question = arguments.text(query, "query");
    const std::span<const char* const> all = arguments.texts(documents, "a document");
    const std::shared_ptr<myna_model> model = open_model();
    nb::bytearray scores = room_for_floats(all.size());
    call(on_progress, [&, out = static_cast<float*>(scores.data())](const myna_callbacks* callbacks) {
      return myna_rerank(model.get(), question, all.data(), all.size(), callbacks, out);
    });
    return scores;
  }

 private:
  std::shared_ptr<myna_model> open_model() const {
    if (!model_) fail("ArgumentError", "the model is closed");
    if (!is_ours(model_.get())) fail("Error", "a model does not survive fork(); load it in the process that uses it");
    return model_;
  }

  JobHandle start(auto function, auto... arguments) const {
    const std::shared_ptr<myna_model> model = open_model();
    myna_job* job = nullptr;
    call([&] { return function(model.get(), arguments..., &job); });
    return JobHandle(job);
  }

  std::shared_ptr<myna_model> model_;
};

JobHandle convert(nb::handle transcript, nb::handle options) {
  Arguments arguments;
  myna_job* job = nullptr;
  call(std::bind_front(myna_convert, arguments.text(transcript, "transcript"),
                       arguments.options(myna_convert_options_init, options), &job));
  return JobHandle(job);
}

void quantize(nb::handle name, nb::handle path, nb::handle options, nb::handle on_progress) {
  Arguments arguments;
  call(on_progress, std::bind_front(myna_quantize, arguments.path(name), arguments.path(path),
                                    arguments.options(myna_quantize_options_init, options)));
}

nb::list list_options(const char* function) {
  const myna_option* const* options = nullptr;
  call([&] { return myna_list_options(function, &options); });
  nb::list list;
  for (; *options != nullptr; ++options) {
    const myna_option& option = **options;
    list.append(nb::make_tuple(option.name, option.type, option.is_list != 0, option.default_value, option.help));
  }
  return list;
}

nb::list media_extensions() {
  nb::list list;
  for (const char* const* extension = myna_media_extensions(); *extension != nullptr; ++extension)
    list.append(*extension);
  return list;
}

void define(nb::module_& module) {
  nb::set_leak_warnings(false);  // What a daemon thread holds at exit is no leak.
  watch_process();

  nb::enum_<ModelRole>(module, "ModelRole")
      .value("TRANSCRIPTION", MYNA_MODEL_TRANSCRIPTION)
      .value("VAD", MYNA_MODEL_VAD)
      .value("SPEECH", MYNA_MODEL_SPEECH)
      .value("LANGUAGE", MYNA_MODEL_LANGUAGE)
      .value("EMBEDDING", MYNA_MODEL_EMBEDDING)
      .value("RERANKING", MYNA_MODEL_RERANKING)
      .value("DIARIZATION", MYNA_MODEL_DIARIZATION);

  nb::enum_<EventType>(module, "EventType")
      .value("NONE", EventType{MYNA_EVENT_NONE})
      .value("END", EventType{MYNA_EVENT_END})
      .value("PROGRESS", EventType{MYNA_EVENT_PROGRESS})
      .value("WARNING", EventType{MYNA_EVENT_WARNING})
      .value("SEGMENT", EventType{MYNA_EVENT_SEGMENT})
      .value("GUESS", EventType{MYNA_EVENT_GUESS})
      .value("SPAN", EventType{MYNA_EVENT_SPAN})
      .value("SAMPLES", EventType{MYNA_EVENT_SAMPLES})
      .value("TEXT", EventType{MYNA_EVENT_TEXT})
      .value("REASONING", EventType{MYNA_EVENT_REASONING})
      .value("TURN", EventType{MYNA_EVENT_TURN});

  nb::class_<JobHandle>(module, "JobHandle")
      .def("next", &JobHandle::next)
      .def("info", &JobHandle::info)
      .def("push", &JobHandle::push)
      .def("finish", &JobHandle::finish)
      .def("close", &JobHandle::close);

  const nb::arg given;
  const auto optional = nb::arg().none();
  nb::class_<Model>(module, "Model")
      .def(nb::init<ModelRole, nb::handle, nb::handle, nb::handle>(), given, optional, given, optional)
      .def("info", &Model::info)
      .def("close", &Model::close)
      .def("transcribe", &Model::transcribe)
      .def("align", &Model::align)
      .def("listen", &Model::listen)
      .def("diarize", &Model::diarize)
      .def("detect_speech", &Model::detect_speech)
      .def("speak", &Model::speak, given, given, optional)
      .def("chat", &Model::chat)
      .def("complete", &Model::complete)
      .def("save_state", &Model::with_state_file<myna_state_save>, given)
      .def("load_state", &Model::with_state_file<myna_state_load>, given)
      .def("speak_to_file", &Model::speak_to_file, given, given, optional, given, optional)
      .def("embed", &Model::embed, given, optional)
      .def("rerank", &Model::rerank, given, given, optional);

  module.def("convert", convert);
  module.def("quantize", quantize, given, given, given, optional);
  module.def("list_options", list_options);
  module.def("media_extensions", media_extensions);
  module.def("version", myna_version);
}

}  // namespace
}  // namespace myna::python

NB_MODULE(_native, module) { myna::python::define(module); }

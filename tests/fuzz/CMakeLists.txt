# Each NAME_fuzzer.cpp is a libFuzzer target. Only the fuzz preset links them; elsewhere they are listed for clang-tidy.
add_library(myna_fuzz_support STATIC entry.cpp model_checks.cpp)
target_include_directories(myna_fuzz_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(myna_fuzz_support PUBLIC myna_formats)

function(myna_fuzzers layer)
  foreach(name IN LISTS ARGN)
    add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
    target_link_libraries(${name}_fuzzer PRIVATE myna_fuzz_support myna_${layer})
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  endforeach()
endfunction()

myna_fuzzers(formats gguf safetensors whisper_cpp onnx pytorch)
myna_fuzzers(text jinja grammar options tool_calls)
if(TARGET myna_document_parsers)
  myna_fuzzers(document_parsers documents)
endif()

myna_fuzzers(text character_map)
target_sources(character_map_fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/src/text/tokenizer/character_map.cpp)

# These sources of the media layer need no FFmpeg, so the fuzzer builds without the layer.
myna_fuzzers(core links)
foreach(name byte_source link_source signatures)
  target_sources(links_fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/src/media/${name}.cpp)
endforeach()

# These need nothing else of their layers either.
myna_fuzzers(formats ollama)
foreach(name hub/ollama_manifest server/ollama/duration)
  target_sources(ollama_fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/src/${name}.cpp)
endforeach()

# The same goes for the part of the speech layer that reads text.
myna_fuzzers(text reading)
file(GLOB_RECURSE reading_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/tts/reading/*.cpp)
foreach(name tts/piece_splitter tts/sentence_ends text/tokenizer/normalizer)
  list(APPEND reading_sources ${PROJECT_SOURCE_DIR}/src/${name}.cpp)
endforeach()
target_sources(reading_fuzzer PRIVATE ${reading_sources})
target_include_directories(reading_fuzzer SYSTEM PRIVATE ${icu_formats_INCLUDE_DIRS})

# The same goes for multiple-choice questions and RWKV's vocabulary.
myna_fuzzers(text questions)
foreach(name quantize/evaluation/questions text/tokenizer/world_vocabulary)
  target_sources(questions_fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/src/${name}.cpp)
endforeach()

# The same goes for Wyoming's framing and the server.
myna_fuzzers(formats wyoming)
target_sources(wyoming_fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/src/server/wyoming/framing.cpp)

# The same goes for reading, editing and writing transcripts.
myna_fuzzers(text transcripts)
file(GLOB transcript_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/asr/saved/*.cpp
     ${PROJECT_SOURCE_DIR}/src/asr/edits/*.cpp ${PROJECT_SOURCE_DIR}/src/asr/output/*.cpp)
foreach(name asr/align/anchors asr/align/differences asr/align/letter_pairs asr/align/matches asr/align/wording
             asr/languages text/spoken_words)
  list(APPEND transcript_sources ${PROJECT_SOURCE_DIR}/src/${name}.cpp)
endforeach()
target_sources(transcripts_fuzzer PRIVATE ${transcript_sources})
myna_embed(transcripts_fuzzer ${PROJECT_SOURCE_DIR}/src/asr/output/page.css transcript_page_css)
myna_embed(transcripts_fuzzer ${PROJECT_SOURCE_DIR}/src/asr/output/page.js transcript_page_js)

# The same goes for aligning a script with what was heard.
myna_fuzzers(text scripts)
file(GLOB script_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/asr/align/*.cpp)
foreach(name asr/output/articles asr/output/fields asr/output/pieces asr/saved/readers asr/timing/word_splitter
             text/spoken_words)
  list(APPEND script_sources ${PROJECT_SOURCE_DIR}/src/${name}.cpp)
endforeach()
target_sources(scripts_fuzzer PRIVATE ${script_sources})

# The same goes for the form of a saved state.
myna_fuzzers(formats states)
foreach(name llm/generation/state_file nn/state_layout)
  target_sources(states_fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/src/${name}.cpp)
endforeach()

add_executable(write_seeds write_seeds.cpp)
target_link_libraries(write_seeds PRIVATE myna_fuzz_support)

if(MYNA_FUZZERS)
  target_compile_definitions(myna_text PUBLIC FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
  target_compile_options(myna_blocks PRIVATE -Wno-pass-failed) # An instrumented loop does not vectorise.
  # No target reaches these, and they are a third of the build.
  get_target_property(sources myna_text SOURCES)
  list(FILTER sources EXCLUDE REGEX "^(sampling/|tokenizer/|byte_|spoken_|word_)")
  list(APPEND sources sampling/sampling_options.cpp)
  set_target_properties(myna_text PROPERTIES SOURCES "${sources}")
endif()

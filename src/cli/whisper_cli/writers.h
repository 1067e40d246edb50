#pragma once

#include <memory>
#include <string_view>

#include "asr/output/writer.h"
#include "cli/whisper_cli/arguments.h"

// whisper.cpp's shapes of output. The arguments and the model outlive a writer.
namespace myna::cli::whisper_cli {

std::string_view extension(Format format);

std::unique_ptr<TranscriptWriter> make_console_writer(const Arguments& arguments);
std::unique_ptr<TranscriptWriter> make_file_writer(Format format, const Arguments& arguments,
                                                   const LoadedRecognizer& loaded);

}  // namespace myna::cli::whisper_cli

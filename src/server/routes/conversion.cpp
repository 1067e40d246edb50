#include "server/routes/conversion.h"

#include <filesystem>

#include "asr/saved/conversion.h"
#include "core/files.h"
#include "documents/reader.h"
#include "server/api_error.h"
#include "server/request_options.h"
#include "server/routes/transcript_formats.h"

namespace myna::server {
namespace {

SavedTranscript read_upload(const Request& request) {
  if (!request.upload) {
    throw ApiError(400, "expected a transcript as the form's part file", "missing_required_parameter", "file");
  }
  if (std::filesystem::file_size(request.upload->path()) > kMaxTranscriptBytes) {
    throw ApiError(413, fmt::format("the transcript is larger than the limit of {} MiB", kMaxTranscriptBytes >> 20),
                   "request_too_large", "file");
  }
  try {
    return read_transcript(text_from(read_file(request.upload->path(), kMaxTranscriptBytes), /*encoding=*/""));
  } catch (const EncodingError& error) {
    throw ApiError(400, fmt::format("file {}; save it as UTF-8", error.what()), "invalid_value", "file");
  } catch (const Error& error) {
    throw ApiError(400, fmt::format("file: {}", error.what()), "invalid_value", "file");
  }
}

}  // namespace

Response convert_transcript(const Request& request) {
  const Json form = parse_form(request);
  const Field fields = Field::of_form(form);
  ConversionOptions options;
  read_options(fields, conversion_options(options));
  std::vector<std::string_view> formats = response_formats();
  formats.emplace_back("html");
  const TranscriptLayout layout{.format = fields["response_format"].one_of_or_first(formats)};

  SavedTranscript saved = read_upload(request);
  const OutputOptions writing = prepare_conversion(saved, options);
  return transcript_response(request, saved.segments, saved.summary, layout, writing);
}

}  // namespace myna::server

myna_layer(media myna_text ${CMAKE_DL_LIBS})
# FFmpeg and PortAudio are loaded on first use (see ffmpeg.h and port_audio.h), so only their headers are needed here.
target_include_directories(myna_media SYSTEM PRIVATE ${ffmpeg_INCLUDE_DIRS} ${portaudio_INCLUDE_DIRS})
target_compile_options(myna_media PUBLIC ${portaudio_CFLAGS_OTHER})
target_compile_definitions(myna_media PRIVATE MYNA_FFMPEG_SUFFIX="${MYNA_FFMPEG_SUFFIX}")

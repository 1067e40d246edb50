myna_layer(media myna_core PkgConfig::portaudio ${CMAKE_DL_LIBS})
# FFmpeg is loaded on first use (see ffmpeg.h), so only its headers are needed here.
target_include_directories(myna_media SYSTEM PRIVATE ${ffmpeg_INCLUDE_DIRS})

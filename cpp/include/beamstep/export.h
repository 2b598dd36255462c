/* Marks what a shared library exports. Everything else in it, Eigen included, is hidden. */
#pragma once

#if !defined(BEAMSTEP_SHARED)
#define BEAMSTEP_API
#elif !defined(_WIN32)
#define BEAMSTEP_API __attribute__((visibility("default")))
#elif defined(beamstep_EXPORTS)
#define BEAMSTEP_API __declspec(dllexport)
#else
#define BEAMSTEP_API __declspec(dllimport)
#endif

/* An exception needs one identity on both sides of the library. Windows matches them by name. */
#if defined(_WIN32)
#define BEAMSTEP_EXCEPTION
#else
#define BEAMSTEP_EXCEPTION BEAMSTEP_API
#endif

"""The scoreboard pass. It shares no logic with the checker in backend/isa/scoreboard."""

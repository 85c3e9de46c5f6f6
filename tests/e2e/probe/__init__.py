"""The probe against real servers, a real drain, and a real resolver."""

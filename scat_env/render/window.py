"""The window of `render_mode="human"`."""

import pygame


class Window:
    def __init__(self, frames_per_second: int) -> None:
        self._clock = pygame.time.Clock()
        self._frames_per_second = frames_per_second
        self._dismissed = False

    def show(self, picture: pygame.Surface, frames: int = 1) -> None:
        """Once a person has closed the window, the game goes on unseen and at full speed."""
        for _ in range(frames):
            if self._dismissed:
                return
            pygame.display.init()
            screen = pygame.display.get_surface()
            if screen is None or screen.get_size() != picture.get_size():
                screen = pygame.display.set_mode(picture.get_size())
                pygame.display.set_caption("Scat")
            screen.blit(picture, (0, 0))
            pygame.display.flip()
            self._clock.tick(self._frames_per_second)
            if any(event.type == pygame.QUIT for event in pygame.event.get()):
                self.close()

    def close(self) -> None:
        self._dismissed = True
        pygame.display.quit()

import com.sun.net.httpserver.HttpServer;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** An HTTP server whose shutdown hook lets open exchanges finish. */
public class Server {
    public static void main(String[] args) throws Exception {
        var server = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(args[0])), 0);
        var exchanges = Executors.newCachedThreadPool();
        server.setExecutor(exchanges);
        server.createContext("/", exchange -> {
            String path = exchange.getRequestURI().getPath();
            if (path.equals("/slow")) {
                LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(500));
            }
            byte[] body = path.equals("/work") ? Files.readAllBytes(Path.of("gate")) : "ok".getBytes();
            exchange.sendResponseHeaders(200, body.length);
            try (var out = exchange.getResponseBody()) {
                out.write(body);
            }
        });
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            // stop() closes the port at once, but with no exchange open it sits out its whole delay.
            new Thread(() -> server.stop(600)).start();
            exchanges.shutdown();
            try {
                exchanges.awaitTermination(600, TimeUnit.SECONDS);
            } catch (InterruptedException interruption) {
                throw new IllegalStateException(interruption);
            }
        }));
        server.start();
    }
}
